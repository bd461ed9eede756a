#pragma once

#include <vector>

namespace capgraph::detail {

/// Times of runs that were made in pairs, in seconds. There are two pairs or more.
struct PairedTimes {
  std::vector<double> plain;
  std::vector<double> with_graphs;
};

enum class Verdict : unsigned char { faster, slower, no_difference };

struct Ratio {
  double value;      ///< The geometric mean of the pairs' ratios, each with graphs to plain.
  double deviation;  ///< Their standard deviation.
  double least;
  double most;
  /// A difference counts if it is over 2%, and a t-test gives it 95% confidence.
  Verdict verdict;
};

[[nodiscard]] Ratio ratio_of(const PairedTimes& times);
[[nodiscard]] double mean_of(const std::vector<double>& values);
[[nodiscard]] const char* to_text(Verdict verdict) noexcept;

}  // namespace capgraph::detail
