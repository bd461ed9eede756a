#pragma once

#include <algorithm>
#include <limits>

namespace capgraph::detail {

/// After setbacks in a row, skips 0, 1, 2, 4, ... turns, up to a cap.
class Backoff {
 public:
  /// Whether to skip this turn. It uses the turn up.
  [[nodiscard]] bool skip() noexcept {
    if (pause_ == 0) return false;
    --pause_;
    return true;
  }

  /// @returns the number of setbacks in a row.
  int setback(int cap) noexcept {
    pause_ = setbacks_ == 0 ? 0 : std::min(1 << std::min(setbacks_ - 1, 30), cap);
    if (setbacks_ < std::numeric_limits<int>::max()) ++setbacks_;
    return setbacks_;
  }

  /// Skips this many turns, whatever came before.
  void pause(int turns) noexcept { pause_ = turns; }

  void reset() noexcept { *this = {}; }

 private:
  int setbacks_ = 0;
  int pause_ = 0;
};

}  // namespace capgraph::detail
