// What a whole process may do: spin, exit, fork, reset the device, and run under NVIDIA's tools.

#include "layer/support/layer_rig.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>

using test::after_chain;
using test::launch_chain;

namespace {

volatile unsigned* pinned_cell() {
  unsigned* cell = nullptr;
  MUST(cudaMallocHost(&cell, sizeof *cell));
  *cell = 0;
  return cell;
}

std::string own_tests(const std::string& names) {
  return std::filesystem::read_symlink("/proc/self/exe").string() + " " + names;
}

std::string links_driver() {
  if (!std::filesystem::exists(test::path_of("links_driver"))) {
    SKIP("the toolkit has no libcuda to link");
  }
  return test::path_of("links_driver") + " " + test::path_of("liblinks_driver_plugin.so");
}

/// Runs a command under one of the toolkit's programs.
std::string run_under(const std::string& tool, const std::string& options,
                      const std::string& command) {
  if (test::run_command("command -v " + tool).status != 0) SKIP(tool + " isn't on the PATH");
  const test::ChildRun run = test::run_command(tool + " " + options + " " + command);
  for (const char* refusal : {"Device not supported", "ERR_NVGPUCTRPERM", "LibraryNotLoaded"}) {
    if (run.output.find(refusal) != std::string::npos) SKIP(tool + " can't use this GPU");
  }
  INFO(run.output);
  CHECK(run.status == 0);
  return run.output;
}

}  // namespace

LAYER_TEST("a spinning body", "[.]") {
  volatile unsigned* const seen = pinned_cell();
  capgraph::CapturedRegion region;
  unsigned expected = 0;
  for (unsigned call = 0; call < 300; ++call) {
    region.run(stream, [&] {
      launch_chain(stream, const_cast<unsigned*>(seen), 4, call);
      expected = after_chain(expected, 4, call);
      REQUIRE(test::eventually([&] { return *seen == expected; }));
    });
  }
  CHECK(region.stats().deferred_calls == 300);
  CHECK(region.stats().launches > 0);
}

LAYER_TEST("a body that spins on pinned memory sees its kernels run", "[no-sanitizer]") {
  test::pass_in_child("a spinning body", test::default_hold_limit);
}

LAYER_TEST("an exiting body", "[.]") {
  static volatile unsigned* const seen = pinned_cell();
  REQUIRE(std::atexit([] {
            const bool ran = test::eventually([] { return *seen == after_chain(0, 6); });
            std::printf("the kernels %s\n", ran ? "ran" : "were lost");
          }) == 0);
  CAPTURED(stream) {
    launch_chain(stream, const_cast<unsigned*>(seen), 6);
    std::exit(5);  // NOLINT(concurrency-mt-unsafe)
  };
}

LAYER_TEST("a body that exits has its kernels run, and keeps its status", "[no-sanitizer]") {
  const test::ChildRun run = test::run_child("an exiting body");
  CHECK(WEXITSTATUS(run.status) == 5);
  CHECK_CONTAINS(run.output, "the kernels ran");
}

LAYER_TEST("a body may fork, and the child's end sends nothing again", "[no-sanitizer]") {
  compare_deferred(4, [&](unsigned* cells, unsigned call) {
    launch_chain(stream, cells, 4, call);
    const pid_t child = fork();
    if (child == 0) {
      capgraph_defer_begin();
      capgraph_defer_end();
      _exit(7);
    }
    int status = 0;
    REQUIRE(waitpid(child, &status, 0) == child);
    CHECK(WEXITSTATUS(status) == 7);
    launch_chain(stream, cells, 2);
  });
}

TEST_CASE("a body that resets the device", "[.]") {
  capgraph::CapturedRegion region;
  for (unsigned call = 0; call < 6; ++call) {
    region.run(nullptr, [&] {
      unsigned* cell = nullptr;
      MUST(cudaMalloc(&cell, sizeof *cell));
      MUST(cudaMemset(cell, 0, sizeof *cell));
      launch_chain(nullptr, cell, 6, call);
      CHECK(test::read_on(nullptr, cell) == after_chain(0, 6, call));
      launch_chain(nullptr, cell, 3);
      if (call % 4 == 0) MUST(cudaDeviceReset());
    });
    if (call % 4 == 2) MUST(cudaDeviceReset());
  }
  CHECK(region.stats().deferred_calls == 6);
  CHECK(region.stats().launches >= 6);
}

LAYER_TEST("the device may be reset in a body and between calls", "[no-sanitizer]") {
  test::pass_in_child("a body that resets the device");
}

LAYER_TEST("a program that links libcuda is deferred, and so is its plugin", "[no-sanitizer]") {
  const test::ChildRun run = test::run_command(links_driver());
  CHECK(run.output == "right, in graphs\n");
  CHECK(run.status == 0);
}

LAYER_TEST("compute-sanitizer finds nothing wrong with what the layer does", "[no-sanitizer]") {
  const std::string output = run_under(
      "compute-sanitizer", "--error-exitcode 1",
      own_tests("'a plain body is sent*','CAPTURED works on the default*','a buffer may grow*',"
                "'a cooperative grid*','cuBLAS returns*','a stream for each request*'"));
  CHECK_CONTAINS(output, "tally 6 0 0");
  CHECK_CONTAINS(output, "ERROR SUMMARY: 0 errors");
  CHECK_CONTAINS(run_under("compute-sanitizer", "--error-exitcode 1", links_driver()),
                 "right, not in graphs");
}

LAYER_TEST("Nsight Compute profiles kernels that the layer sent in graphs", "[no-sanitizer]") {
  const std::string output = run_under(
      "ncu", "--clock-control none --metrics gpu__time_duration.sum --launch-skip 2500 -c 3",
      own_tests("'a plain body is sent*'"));
  CHECK_CONTAINS(output, "tally 1 0 0");
  CHECK_CONTAINS(output, "mix_kernel");
}
