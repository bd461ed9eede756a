#pragma once

#include "support/rig.hpp"

#include <string>

/// A test in a program that is linked with the layer.
#define LAYER_TEST(...) TEST_CASE_METHOD(test::LayerRig, __VA_ARGS__)

/// The checking macro that real programs have: it exits on any error.
#define MUST(call) test::must(static_cast<int>(call), #call, __FILE__, __LINE__)

namespace test {

void must(int status, const char* call, const char* file, int line);

/// These programs let the layer hold a launch for ten seconds, so that its progress thread can't
/// make up for a send that was missed. A test of that thread runs as a child, with this.
inline constexpr const char* default_hold_limit = "CAPGRAPH_HOLD_US=1000";

class LayerRig : public Rig {
 public:
  /// The layer sends early where it expects a burst of launches to end, which could hide a missed
  /// send. So each test begins with a layer that expects nothing.
  LayerRig() { capgraph::reset_all(); }

  /// `compare`, which also checks that the body ran once a call, deferred, and that graphs ran.
  capgraph::Stats compare_deferred(unsigned calls, const Body& body) const;
};

/// Checked plain launches, which fold in `value`, `value + 1` and so on.
void launch_chain(cudaStream_t stream, unsigned* cell, unsigned length, unsigned value = 1);

/// The same from a host that has work of its own before each launch, as a framework has. The layer
/// hands such a thread's segments to its sender.
void launch_slowly(cudaStream_t stream, unsigned* cell, unsigned length, unsigned value = 1);

void skip_without_sender();

/// Keeps this thread busy for as long as a framework takes over one operation.
void do_host_work();

/// How often the layer's thread of this name has gone to sleep; -1 if there is no such thread.
[[nodiscard]] long count_sleeps(const std::string& thread_name);

/// What `launch_chain` makes of a cell.
[[nodiscard]] unsigned after_chain(unsigned cell, unsigned length, unsigned value = 1);

/// A zeroed word that the host can watch without calling CUDA. It is never freed.
[[nodiscard]] inline volatile unsigned* pinned_cell() {
  unsigned* cell = nullptr;
  MUST(cudaMallocHost(&cell, sizeof *cell));
  *cell = 0;
  return cell;
}

/// Waits for `stream` alone, and reads the cell.
[[nodiscard]] unsigned read_on(cudaStream_t stream, const unsigned* cell);

[[nodiscard]] std::uint64_t count_cuts(const capgraph::Stats& stats, const std::string& cause);

/// Of a file that is built beside this program.
[[nodiscard]] std::string path_of(const std::string& file);

/// Runs a shell command, and collects its output and errors.
ChildRun run_command(const std::string& command);

/// Runs one hidden test of this program in a new process, and checks that it passed.
ChildRun pass_in_child(const std::string& test_name, const std::string& environment = "");

}  // namespace test
