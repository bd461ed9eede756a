#pragma once

#include <algorithm>
#include <chrono>

namespace capgraph::detail {

/// Decides whether a thread hands a full segment to the sender, or sends it itself. Waking a thread
/// is cheap on most machines, but not in some sandboxes, or where no processor is free.
class HandoverPolicy {
 public:
  using Duration = std::chrono::nanoseconds;

  /// @param gathering how long the segment's launches took to come.
  [[nodiscard]] bool should_hand_over(Duration gathering) noexcept {
    if (gathering < time_to_wake_and_send) return false;
    if (resting_ == 0) return true;
    --resting_;
    return false;
  }

  /// A handover has saved the thread this much time, or cost it if that is negative.
  void note_gain(Duration gain) noexcept {
    balance_ = std::min(balance_ + std::clamp(gain, -most_at_once, most_at_once), full_balance);
    if (balance_ < Duration::zero()) rest();
  }

  /// Hands nothing over for a while.
  void rest() noexcept {
    balance_ = full_balance;
    resting_ = segments_of_rest;
  }

 private:
  /// A quicker thread would have its next segment ready before the sender had finished.
  static constexpr Duration time_to_wake_and_send{50'000};
  /// So that one preemption, or one build of a graph, doesn't decide.
  static constexpr Duration most_at_once{30'000};
  static constexpr Duration full_balance{200'000};
  /// Losing a full balance this seldom costs under half a percent.
  static constexpr int segments_of_rest = 1024;

  Duration balance_ = full_balance;
  int resting_ = 0;
};

}  // namespace capgraph::detail
