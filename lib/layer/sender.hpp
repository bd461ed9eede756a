#pragma once

// A thread that sends full segments for threads that have work of their own between launches, as
// a framework's have. It sleeps until one is handed over.
namespace capgraph::detail {

/// Whether there is such a thread. The first call starts it.
[[nodiscard]] bool has_sender() noexcept;

/// Call it after handing a segment over.
void wake_sender() noexcept;

}  // namespace capgraph::detail
