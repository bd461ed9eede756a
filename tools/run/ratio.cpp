#include "run/ratio.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace capgraph::detail {
namespace {

/// Student's t, for 95% on both sides.
double critical_value(std::size_t freedom) {
  constexpr std::array<double, 6> values = {12.71, 4.30, 3.18, 2.78, 2.57, 2.45};
  return freedom <= values.size() ? values[freedom - 1]
                                  : 1.96 + (2.8 / static_cast<double>(freedom));
}

}  // namespace

double mean_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

Ratio ratio_of(const PairedTimes& times) {
  std::vector<double> logs(times.plain.size());
  std::transform(times.plain.begin(), times.plain.end(), times.with_graphs.begin(), logs.begin(),
                 [](double plain, double with_graphs) { return std::log(with_graphs / plain); });
  const double mean = mean_of(logs);
  const auto count = static_cast<double>(logs.size());
  double squares = 0;
  for (const double value : logs) squares += (value - mean) * (value - mean);
  const double deviation = std::sqrt(squares / (count - 1));
  const double margin =
      std::max(0.02, critical_value(logs.size() - 1) * deviation / std::sqrt(count));
  const auto [least, most] = std::minmax_element(logs.begin(), logs.end());
  const Verdict if_clear = mean < 0 ? Verdict::faster : Verdict::slower;
  return {std::exp(mean), std::exp(mean) * deviation, std::exp(*least), std::exp(*most),
          std::abs(mean) > margin ? if_clear : Verdict::no_difference};
}

const char* to_text(Verdict verdict) noexcept {
  if (verdict == Verdict::no_difference) return "no difference";
  return verdict == Verdict::faster ? "faster" : "slower";
}

}  // namespace capgraph::detail
