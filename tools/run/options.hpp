#pragma once

#include <optional>
#include <string>

namespace capgraph::detail {

struct RunOptions {
  bool report = false;
  bool skip_waits = false;
  bool only_marked = false;
  bool compare = false;
  unsigned runs = 5;
  std::optional<std::string> trace_file;
  std::optional<std::string> json_file;
  char** command = nullptr;  ///< It ends with a null.

  /// What to print in place of running anything.
  std::optional<std::string> answer;
};

/// @param words those after the program's name, and then a null.
/// @throws std::runtime_error for a mistake.
[[nodiscard]] RunOptions parse_options(char** words);

}  // namespace capgraph::detail
