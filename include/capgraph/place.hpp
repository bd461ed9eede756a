#pragma once

namespace capgraph {

/// A line of the user's source, for errors, warnings and reports.
struct Place {
  const char* file = "";
  int line = 0;

  /// As a default argument, this is the caller's line.
  static constexpr Place here(const char* file = __builtin_FILE(),
                              int line = __builtin_LINE()) noexcept {
    return {file, line};
  }
};

}  // namespace capgraph
