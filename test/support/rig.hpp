#pragma once

#include "support/kernels.hpp"

#include <capgraph/capgraph.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

/// A test that needs a GPU or the stand-in. It is skipped without, and has a `Rig`'s members.
/// One that compute-sanitizer can't run is tagged `[no-sanitizer]`, and one that needs a keyed hit
/// to skip its body `[no-verify]`; see docs/internals.md.
#define CUDA_TEST(...) TEST_CASE_METHOD(test::Rig, __VA_ARGS__)

#define CHECK_CONTAINS(text, part)                     \
  do {                                                 \
    /* NOLINTNEXTLINE(performance-*) */                \
    const std::string whole_text = (text);             \
    INFO(whole_text);                                  \
    CHECK(whole_text.find(part) != std::string::npos); \
  } while (false)

/// The statement throws `capgraph::Error`, with `part` in its message.
#define CHECK_ERROR(statement, part) \
  CHECK_CONTAINS(test::error_of([&] { static_cast<void>(statement); }), part)

namespace test {

/// What a user's checking macro throws: no `std::exception`.
struct CudaFailure {
  cudaError_t code;
};
void check(cudaError_t status);

std::string error_of(const std::function<void()>& action);

void skip_without_gpu();
void skip_without_clusters();

/// Whether the driver's log can name a failed call.
[[nodiscard]] bool driver_names_calls();

/// Whether plain launches reach the tape.
[[nodiscard]] bool intercepted();

class Stream {
 public:
  explicit Stream(unsigned flags = cudaStreamNonBlocking);
  explicit Stream(std::shared_ptr<CUstream_st> handle) : handle_(std::move(handle)) {}
  operator cudaStream_t() const { return handle_.get(); }

 private:
  std::shared_ptr<CUstream_st> handle_;
};

class Event {
 public:
  explicit Event(unsigned flags = cudaEventDisableTiming);
  operator cudaEvent_t() const { return handle_.get(); }

 private:
  std::shared_ptr<CUevent_st> handle_;
};

/// Makes `later` wait for the work of `earlier` so far.
void order(cudaStream_t earlier, cudaStream_t later, cudaEvent_t event);

/// Zeroed words of device memory.
class Cells {
 public:
  explicit Cells(std::size_t count = 1);
  operator unsigned*() const { return words_.get(); }
  [[nodiscard]] unsigned* get() const { return words_.get(); }
  [[nodiscard]] int* as_int() const { return reinterpret_cast<int*>(words_.get()); }

  /// These wait for the whole device.
  [[nodiscard]] unsigned read(std::size_t index = 0) const { return read_all().at(index); }
  [[nodiscard]] std::vector<unsigned> read_all() const;
  void write(const std::vector<unsigned>& values) const;

 private:
  std::size_t count_;
  std::shared_ptr<unsigned> words_;
};

/// A cell that started at zero, after these were folded into it.
unsigned folded(std::initializer_list<unsigned> values);

capgraph::Options without_warm_up();
/// Without a warm-up too.
capgraph::Options verifying();

/// Collects what the library logs.
class Log {
 public:
  explicit Log(capgraph::LogLevel level = capgraph::LogLevel::warn);
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;
  ~Log();

  [[nodiscard]] std::vector<std::string> lines() const;
  [[nodiscard]] std::string text() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
  capgraph::LogSink old_sink_;
  capgraph::LogLevel old_level_;
};

/// Starts from empty caches, and sets their limit for a scope.
class MemoryLimit {
 public:
  explicit MemoryLimit(std::size_t bytes) : previous_(capgraph::set_memory_limit(0)) {
    capgraph::set_memory_limit(bytes);
  }
  MemoryLimit(const MemoryLimit&) = delete;
  MemoryLimit& operator=(const MemoryLimit&) = delete;
  ~MemoryLimit() { capgraph::set_memory_limit(previous_); }

 private:
  std::size_t previous_;
};

struct NeedsGpu {
  NeedsGpu() { skip_without_gpu(); }
};

/// A test must end with no capture open and no error pending.
class Rig : NeedsGpu {
 public:
  /// `cells` has `cell_count` words; `call` counts from 0.
  using Body = std::function<void(unsigned* cells, unsigned call)>;
  static constexpr std::size_t cell_count = 1024;

  Rig() = default;
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;
  ~Rig();

  /// Runs the body `calls` times eagerly, then as often in a new region, and checks that the cells
  /// come out the same.
  capgraph::Stats compare(unsigned calls, const Body& body,
                          const capgraph::Options& options = {}) const;

  /// The same with a key, which `key_of` makes of the call's number. The body gets that key
  /// instead.
  capgraph::Stats compare_keyed(unsigned calls, const std::function<unsigned(unsigned)>& key_of,
                                const Body& body, const capgraph::Options& options = {}) const;

  /// A chain of plain launches.
  void chain(unsigned* target, unsigned length, unsigned value = 1) const;

  Log log;
  Stream stream;
  Cells cell{cell_count};
};

class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::string& path() const { return path_; }
  /// Contents by name.
  [[nodiscard]] std::map<std::string, std::string> files() const;

 private:
  std::string path_;
};

struct ChildRun {
  int status;
  std::string output;
};

/// Runs a shell command, and collects its standard output.
ChildRun run_shell(const std::string& command);

/// Runs one hidden test of this program in a new process, under shell-style `environment`.
ChildRun run_child(const std::string& test_name, const std::string& environment = "");

/// Calls of `operator new` on this thread so far.
[[nodiscard]] std::size_t allocation_count();

/// Waits up to ten seconds for something that another thread does.
[[nodiscard]] bool eventually(const std::function<bool()>& condition);

}  // namespace test
