#pragma once

// A thread that sends launches whose own thread has gone quiet, to compute or to poll memory.
namespace capgraph::detail {

/// Starts it, unless it is running. Returns false if it can't be started.
[[nodiscard]] bool start_timer() noexcept;

}  // namespace capgraph::detail
