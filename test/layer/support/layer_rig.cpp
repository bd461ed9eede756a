#include "layer/support/layer_rig.hpp"

#include <sched.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace test {
namespace {

const int long_hold_limit = setenv("CAPGRAPH_HOLD_US", "10000000", 0);

}  // namespace

void must(int status, const char* call, const char* file, int line) {
  if (status == 0) return;
  std::fprintf(stderr, "%s:%d: %s returned %d\n", file, line, call, status);
  std::fflush(nullptr);
  std::_Exit(3);
}

capgraph::Stats LayerRig::compare_deferred(unsigned calls, const Body& body) const {
  unsigned runs = 0;
  capgraph::Stats stats = compare(calls, [&](unsigned* cells, unsigned call) {
    ++runs;
    body(cells, call);
  });
  CHECK(runs == 2 * calls);
  CHECK(stats.deferred_calls == calls);
  CHECK(stats.eager_runs + stats.captures + stats.failed_captures == 0);
  CHECK(stats.launches > 0);
  CHECK(stats.launches_in_graphs > 0);
  CHECK(log.text().empty());
  return stats;
}

void launch_chain(cudaStream_t stream, unsigned* cell, unsigned length, unsigned value) {
  for (unsigned i = 0; i < length; ++i) {
    mix(stream, cell, value + i);
    MUST(cudaGetLastError());
  }
}

void launch_slowly(cudaStream_t stream, unsigned* cell, unsigned length, unsigned value) {
  for (unsigned i = 0; i < length; ++i) {
    do_host_work();
    launch_chain(stream, cell, 1, value + i);
  }
}

void skip_without_sender() {
  cpu_set_t processors;
  sched_getaffinity(0, sizeof processors, &processors);
  if (CPU_COUNT(&processors) < 2) SKIP("the sender needs a second processor");
}

void do_host_work() {
  const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(12);
  while (std::chrono::steady_clock::now() < end) {
  }
}

long count_sleeps(const std::string& thread_name) {
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string word;
    if (!std::getline(std::ifstream(task.path() / "comm"), word) || word != thread_name) continue;
    for (std::ifstream status(task.path() / "status"); status >> word;) {
      if (word == "voluntary_ctxt_switches:" && status >> word) return std::stol(word);
    }
    return 0;
  }
  return -1;
}

unsigned after_chain(unsigned cell, unsigned length, unsigned value) {
  for (unsigned i = 0; i < length; ++i) cell = fold(cell, value + i);
  return cell;
}

unsigned read_on(cudaStream_t stream, const unsigned* cell) {
  unsigned value = 0;
  MUST(cudaMemcpyAsync(&value, cell, sizeof value, cudaMemcpyDeviceToHost, stream));
  MUST(cudaStreamSynchronize(stream));
  return value;
}

std::uint64_t count_cuts(const capgraph::Stats& stats, const std::string& cause) {
  for (const capgraph::Stats::Cut& cut : stats.cuts) {
    if (cut.cause == cause) return cut.count;
  }
  return 0;
}

std::string path_of(const std::string& file) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / file;
}

ChildRun run_command(const std::string& command) { return run_shell("exec 2>&1; " + command); }

ChildRun pass_in_child(const std::string& test_name, const std::string& environment) {
  ChildRun run = run_child(test_name, environment);
  CHECK(run.status == 0);
  CHECK_CONTAINS(run.output, "tally 1 0 0");
  return run;
}

}  // namespace test
