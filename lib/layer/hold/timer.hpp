#pragma once

// A thread that finds launches whose own thread has gone quiet, to compute or to poll memory. It
// leaves them to a sender, so that one full queue can't keep it from the others.
namespace capgraph::detail {

/// Starts it, unless it is running.
/// @returns how many processors it may run on; 0 if it can't be started.
[[nodiscard]] int start_timer() noexcept;

}  // namespace capgraph::detail
