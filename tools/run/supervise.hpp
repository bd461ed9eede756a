#pragma once

#include <functional>

namespace capgraph::detail {

struct Ending {
  int status = 0;        ///< The child's wait status.
  int asked_to_end = 0;  ///< A signal such as SIGINT that this process got meanwhile, or zero.
};

enum class Streams : unsigned char {
  kept,
  /// This process closes its standard input and output, so that the other end of a pipe sees it
  /// when the child closes them.
  given_away,
};

/// Runs `child` in a new process, passes on the signals that are sent to this one, and stops when
/// they stop the child. Signals then stay blocked, so that one can't cut a report short.
/// @throws std::system_error if there is no new process to be had.
[[nodiscard]] Ending supervise(const std::function<int()>& child, Streams streams = Streams::kept);

/// Ends this process as the one with this wait status ended.
[[noreturn]] void end_like(int status);

}  // namespace capgraph::detail
