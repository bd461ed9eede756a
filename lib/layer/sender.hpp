#pragma once

// A thread that sends full segments for threads that have work of their own between launches, as
// a framework's have. It sleeps until one is handed over.
namespace capgraph::detail {

/// Whether there is such a thread. The first call that may use two processors starts it.
[[nodiscard]] bool has_sender() noexcept;

/// Call it after handing a segment over.
void wake_sender() noexcept;

/// Keeps the sender out of the driver from now on, after waiting a second at most for a send that
/// it has begun. It takes no lock, so a signal handler may call it.
void stop_sender() noexcept;

}  // namespace capgraph::detail
