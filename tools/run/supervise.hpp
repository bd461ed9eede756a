#pragma once

#include <functional>

namespace capgraph::detail {

/// Runs `child` in a new process, passes on the signals that are sent to this one, stops when they
/// stop the child, and returns its wait status.
/// @throws std::system_error if there is no new process to be had.
[[nodiscard]] int supervise(const std::function<int()>& child);

/// Ends this process as the one with this wait status ended.
[[noreturn]] void end_like(int status);

}  // namespace capgraph::detail
