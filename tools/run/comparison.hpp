#pragma once

#include "run/options.hpp"
#include "run/outputs.hpp"
#include "run/ratio.hpp"

namespace capgraph::detail {

struct Comparison {
  PairedTimes whole;
  std::optional<PairedTimes>
      span;  ///< From the first launch to the last wait, if every run had both.
  std::vector<int> plain_statuses;  ///< As a shell gives them.
  std::vector<int> statuses_with_graphs;
  OutputComparison output;
  std::vector<std::string> remarks;  ///< Sentences, such as why the layer held nothing.

  /// The whole process's, unless only the span shows a difference.
  [[nodiscard]] Verdict verdict() const;
  /// Whether every status with graphs is one that a plain run had.
  [[nodiscard]] bool has_equal_statuses() const;
};

/// Thrown when the user has stopped the comparison, or the command can't be run.
struct Abandoned {
  int wait_status;
};

/// Runs the command, and shows its progress on stderr.
[[nodiscard]] Comparison compare(const RunOptions& options);

[[nodiscard]] std::string to_text(const Comparison& comparison, bool skip_waits);

/// Gives the calling process the input, and no output, for one of several runs.
void quieten_for_rerun();

}  // namespace capgraph::detail
