#pragma once

namespace capgraph::detail {

/// Starts a detached thread that takes none of the program's signals. It has no real-time priority,
/// and if its creator has one, or has a single processor, it may run on any. Otherwise a creator
/// that spins could keep it from ever running.
/// @param name 15 characters at most.
/// @returns how many processors it may run on; 0 if it couldn't be started.
[[nodiscard]] int start_background_thread(const char* name, void* (*run)(void*)) noexcept;

/// Of the calling thread.
[[nodiscard]] int count_processors() noexcept;
[[nodiscard]] bool is_real_time() noexcept;

}  // namespace capgraph::detail
