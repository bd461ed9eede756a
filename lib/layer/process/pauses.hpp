#pragma once

#include <atomic>

// No thread holds launches during a *pause*. The program can ask for one, and there is one while a
// profiler is tracing kernels, since it would put a graph's kernels down to the call that sent the
// graph. Whoever begins a pause also calls `send_before_pause`.
namespace capgraph::detail {

/// Not zero during a pause. Only pauses.cpp changes it.
inline std::atomic<unsigned> open_pauses{0};

[[nodiscard]] inline bool is_paused() noexcept {
  return open_pauses.load(std::memory_order_relaxed) != 0;
}

/// The program's pauses nest, and any thread may end one. Ending does nothing if none is open.
void begin_pause() noexcept;
void end_pause() noexcept;

void note_profiler(bool is_tracing) noexcept;

/// The reason, for a launch that a pause has kept from being held. It warns once of a profiler.
[[nodiscard]] const char* explain_pause() noexcept;

}  // namespace capgraph::detail
