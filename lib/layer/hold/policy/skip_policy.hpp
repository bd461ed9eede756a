#pragma once

#include "common/backoff.hpp"

#include <cstddef>
#include <cstdint>
#include <utility>

namespace capgraph::detail {

/// Stops the skipping of waits for a while where they must be made good soon after, since that
/// takes longer than waiting at once.
class SkipPolicy {
 public:
  /// @param payments how often skipped waits have had to be made good so far.
  [[nodiscard]] bool should_skip(std::uint64_t payments) noexcept {
    constexpr std::size_t skips_to_gain = 8;
    constexpr int longest_pause = 1024;
    if (std::exchange(payments_, payments) != payments) {
      if (std::exchange(skips_, 0) < skips_to_gain) {
        backoff_.setback(longest_pause);
      } else {
        backoff_.reset();
      }
    }
    if (backoff_.skip()) return false;
    ++skips_;
    return true;
  }

 private:
  std::uint64_t payments_ = 0;
  std::size_t skips_ = 0;  ///< Since the last payment.
  Backoff backoff_;
};

}  // namespace capgraph::detail
