#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <utility>

namespace capgraph::detail {

/// Estimates how much of a loop's time goes with the number of its launches. The rest goes with the
/// number of its passes. Only passes that vary can tell the two apart, and only they need to.
class LaunchShare {
 public:
  /// Takes the loop's next stretch.
  void add(std::size_t launches, std::size_t passes, std::chrono::nanoseconds length) noexcept {
    if (launches == 0 || passes == 0 || length.count() <= 0) return;
    const auto count = static_cast<double>(passes);
    const double in_launches = change(launches_, static_cast<double>(launches) / count);
    const double in_time = change(time_, static_cast<double>(length.count()) / count);
    constexpr double fading = 0.875;
    variance_ = (variance_ * fading) + (in_launches * in_launches);
    covariance_ = (covariance_ * fading) + (in_launches * in_time);
  }

  /// A half while little has varied. It is never zero, since a loop may have no passes.
  [[nodiscard]] double estimate() const noexcept {
    constexpr double little = 0.01;
    return std::clamp((covariance_ + (little / 2)) / (variance_ + little), 0.1, 1.0);
  }

 private:
  /// Sets `value`, and returns its relative change, which is between -1 and 1.
  static double change(double& value, double next) noexcept {
    const double last = std::exchange(value, next);
    return last == 0 ? 0 : (next - last) / (next + last);
  }

  // Of a pass in the latest stretch.
  double launches_ = 0;
  double time_ = 0;

  double variance_ = 0;
  double covariance_ = 0;
};

}  // namespace capgraph::detail
