#pragma once

// A thread that sends launches whose own thread has gone quiet, to compute or to poll memory. It
// sleeps while nothing is being held.
namespace capgraph::detail {

inline constexpr int ticks_per_hold_limit = 4;

/// Call it after holding a segment. Returns false if the thread can't be started.
[[nodiscard]] bool watch_progress() noexcept;

}  // namespace capgraph::detail
