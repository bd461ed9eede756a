#include "support/rig.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <thread>

// Defined only where the shim is linked.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::weak]] void __wrap_cudaLaunchKernel();

namespace test {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw CudaFailure{status};
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const capgraph::Error& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

void skip_without_gpu() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess) SKIP("no GPU: " << cudaGetErrorString(status));
}

void skip_without_clusters() {
  if (!has_clusters()) SKIP("the GPU is older than compute capability 9.0");
}

bool driver_names_calls() {
  int version = 0;
  check(cudaDriverGetVersion(&version));
  return version >= 12090;
}

bool intercepted() { return __wrap_cudaLaunchKernel != nullptr; }

Stream::Stream(unsigned flags) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, flags));
  handle_.reset(stream, cudaStreamDestroy);
}

Event::Event(unsigned flags) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, flags));
  handle_.reset(event, cudaEventDestroy);
}

void order(cudaStream_t earlier, cudaStream_t later, cudaEvent_t event) {
  check(cudaEventRecord(event, earlier));
  check(cudaStreamWaitEvent(later, event, 0));
}

Cells::Cells(std::size_t count) : count_(count) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(unsigned)));
  words_.reset(static_cast<unsigned*>(memory), cudaFree);
  write(std::vector<unsigned>(count));
}

std::vector<unsigned> Cells::read_all() const {
  std::vector<unsigned> values(count_);
  check(cudaDeviceSynchronize());
  check(cudaMemcpy(values.data(), get(), count_ * sizeof(unsigned), cudaMemcpyDefault));
  return values;
}

void Cells::write(const std::vector<unsigned>& values) const {
  check(cudaDeviceSynchronize());
  check(cudaMemcpy(get(), values.data(), values.size() * sizeof(unsigned), cudaMemcpyDefault));
  check(cudaDeviceSynchronize());
}

unsigned folded(std::initializer_list<unsigned> values) {
  unsigned cell = 0;
  for (const unsigned value : values) cell = fold(cell, value);
  return cell;
}

capgraph::Options without_warm_up() {
  capgraph::Options options;
  options.warmup_calls = 0;
  return options;
}

capgraph::Options verifying() {
  capgraph::Options options = without_warm_up();
  options.verify = true;
  return options;
}

struct Log::State {
  std::mutex mutex;
  std::vector<std::string> lines;
};

Log::Log(capgraph::LogLevel level)
    : state_(std::make_shared<State>()),
      old_sink_(capgraph::set_log_sink([state = state_](capgraph::LogLevel, std::string_view line) {
        const std::lock_guard lock(state->mutex);
        state->lines.emplace_back(line);
      })),
      old_level_(capgraph::set_log_level(level)) {}

Log::~Log() {
  capgraph::set_log_level(old_level_);
  capgraph::set_log_sink(old_sink_);
}

std::vector<std::string> Log::lines() const {
  const std::lock_guard lock(state_->mutex);
  return state_->lines;
}

std::string Log::text() const {
  std::string all;
  for (const std::string& line : lines()) all += line + '\n';
  return all;
}

Rig::~Rig() {
  cudaStreamCaptureStatus state = cudaStreamCaptureStatusActive;
  CHECK(cudaGetLastError() == cudaSuccess);
  CHECK(cudaStreamIsCapturing(stream, &state) == cudaSuccess);
  CHECK(state == cudaStreamCaptureStatusNone);
  CHECK(cudaDeviceSynchronize() == cudaSuccess);
}

namespace {

capgraph::Stats compare_runs(const std::function<void(unsigned*, capgraph::CapturedRegion*)>& run,
                             const capgraph::Options& options) {
  const Cells eager(Rig::cell_count);
  const Cells graphed(Rig::cell_count);
  capgraph::CapturedRegion region(options);
  run(eager, nullptr);
  const std::vector<unsigned> expected = eager.read_all();
  run(graphed, &region);
  const bool body_wrote_something = expected != std::vector<unsigned>(Rig::cell_count);
  const bool same_as_eager = graphed.read_all() == expected;
  INFO(region.stats().last_reason);
  CHECK(body_wrote_something);
  CHECK(same_as_eager);
  return region.stats();
}

}  // namespace

capgraph::Stats Rig::compare(unsigned calls, const Body& body,
                             const capgraph::Options& options) const {
  return compare_runs(
      [&](unsigned* cells, capgraph::CapturedRegion* region) {
        for (unsigned call = 0; call < calls; ++call) {
          const auto work = [&] { body(cells, call); };
          region != nullptr ? region->run(stream, work) : work();
        }
      },
      options);
}

capgraph::Stats Rig::compare_keyed(unsigned calls, const std::function<unsigned(unsigned)>& key_of,
                                   const Body& body, const capgraph::Options& options) const {
  return compare_runs(
      [&](unsigned* cells, capgraph::CapturedRegion* region) {
        for (unsigned call = 0; call < calls; ++call) {
          const auto work = [&] { body(cells, key_of(call)); };
          region != nullptr ? region->run(stream, capgraph::key(key_of(call)), work) : work();
        }
      },
      options);
}

void Rig::chain(unsigned* target, unsigned length, unsigned value) const {
  for (unsigned i = 0; i < length; ++i) mix(stream, target, value + i);
}

TemporaryFolder::TemporaryFolder()
    : path_(std::filesystem::temp_directory_path() / "capgraph-XXXXXX") {
  REQUIRE(mkdtemp(path_.data()) != nullptr);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::map<std::string, std::string> TemporaryFolder::files() const {
  std::map<std::string, std::string> contents;
  for (const auto& file : std::filesystem::directory_iterator(path_)) {
    std::ifstream in(file.path());
    std::getline(in, contents[file.path().filename()], '\0');
  }
  return contents;
}

ChildRun run_shell(const std::string& command) {
  std::FILE* const pipe = popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor)
  REQUIRE(pipe != nullptr);
  std::string output;
  std::array<char, 4096> buffer{};
  while (std::fgets(buffer.data(), buffer.size(), pipe) != nullptr) output += buffer.data();
  return {pclose(pipe), output};
}

ChildRun run_child(const std::string& test_name, const std::string& environment) {
  return run_shell(environment + " /proc/" + std::to_string(getpid()) + "/exe '" + test_name +
                   "' 2>&1");
}

bool eventually(const std::function<bool()>& condition) {
  for (int attempt = 0; attempt < 10000; ++attempt) {
    if (condition()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return false;
}

}  // namespace test
