#pragma once

namespace capgraph::detail {

/// Starts a detached thread that takes none of the program's signals. Returns whether it could.
/// @param name 15 characters at most.
[[nodiscard]] bool start_background_thread(const char* name, void* (*run)(void*)) noexcept;

}  // namespace capgraph::detail
