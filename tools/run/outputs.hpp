#pragma once

#include "run/output_file.hpp"

#include <optional>
#include <vector>

namespace capgraph::detail {

/// What one run wrote to its standard output.
class RunOutput {
 public:
  /// @throws std::system_error if there is no temporary file to be had.
  RunOutput();

  [[nodiscard]] int descriptor() const noexcept { return fileno(file_.get()); }

  /// A hash of each line.
  [[nodiscard]] std::vector<std::size_t> hash_lines() const;

  /// Empty if it has no such line.
  [[nodiscard]] std::optional<std::string> line(std::size_t index) const;

 private:
  File file_;
};

struct OutputComparison {
  struct Difference {
    std::size_t line;  ///< From 1.
    std::optional<std::string> plain;
    std::optional<std::string> with_graphs;
  };
  std::optional<Difference> difference;  ///< The first that was found.
  std::size_t compared_lines = 0;
  std::size_t varying_lines = 0;  ///< They differ between plain runs, and so weren't compared.
};

/// Every run with graphs must have the lines that all plain runs have. It must also have their
/// order, and their number of lines, if they agree on those.
[[nodiscard]] OutputComparison compare_outputs(const std::vector<RunOutput>& plain,
                                               const std::vector<RunOutput>& with_graphs);

}  // namespace capgraph::detail
