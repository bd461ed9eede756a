#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <mutex>
#include <optional>

namespace capgraph::detail {

/// Decides from timings whether a region's unkeyed calls are faster recorded or eager. It reads no
/// clock itself. Thread-safe.
///
/// It watches windows of recorded calls. If one took longer than eager launches could have, a trial
/// follows: rounds of a few eager calls and one recorded call. One round that recording wins
/// outweighs three that it loses, and it must win three, so noise can start a trial, but can hardly
/// decide it. A region that has lost runs eagerly for long enough to pay for the next round.
///
/// A round ends when the call after it begins, so that a wait for the graph counts too.
class TimingPolicy {
 public:
  using Microseconds = std::chrono::duration<double, std::micro>;

  enum class Turn { record, eager, timed_eager };

  /// A call that recorded, and launched an executable that was there already.
  struct RecordedCall {
    Microseconds cost;
    std::size_t nodes;
    /// The stream still had earlier work when the recording ended, so nothing waited for that.
    bool hidden = false;
    Microseconds start{0};  ///< On any one clock.
  };

  struct Loss {
    Microseconds recorded;
    Microseconds eager;
    bool one_node;  ///< Which can't gain, so nothing was compared.
  };

  [[nodiscard]] Turn next_turn() noexcept;
  /// Whether `RecordedCall::hidden` is worth finding out.
  [[nodiscard]] bool in_trial() const noexcept { return in_trial_.load(std::memory_order_relaxed); }

  /// Whether `end_round` must come before `next_turn`.
  [[nodiscard]] bool round_is_open() const noexcept {
    return round_is_open_.load(std::memory_order_relaxed);
  }

  /// After a `timed_eager` turn.
  void ran_eagerly(Microseconds start, Microseconds cost);

  /// These return why, if the region now runs eagerly for a long while.
  std::optional<Loss> recorded(const RecordedCall& call);
  std::optional<Loss> end_round(Microseconds now);

  void reset();

 private:
  struct Window {
    int calls = 0;
    std::size_t nodes = 0;
    Microseconds cost{0};
  };

  struct EagerCall {
    Microseconds start;
    Microseconds cost;
  };

  struct Round {
    EagerCall eager;
    RecordedCall recorded;
  };

  /// Less than any launch has been seen to cost the host.
  static constexpr Microseconds cheapest_launch{2};

  std::optional<Loss> watch(const RecordedCall& call);
  void start_round(int warm_up_calls = 0);
  Loss give_up(const Loss& loss);

  std::atomic<int> eager_turns_{0};
  std::atomic<bool> in_trial_{false};
  std::atomic<bool> round_is_open_{false};

  std::mutex mutex_;
  Window window_;
  Microseconds tolerated_per_node_ = cheapest_launch;
  std::optional<EagerCall> eager_call_;
  Round round_{};
  int evidence_ = 0;
  unsigned rounds_ = 0;
};

}  // namespace capgraph::detail
