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
/// outweighs three that it loses, so noise can start a trial, but can hardly decide it. A region
/// that has lost runs eagerly for long enough to pay for the next round.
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
  };

  struct Loss {
    Microseconds recorded;
    Microseconds eager;
    bool one_node;  ///< Which can't gain, so nothing was compared.
  };

  [[nodiscard]] Turn next_turn() noexcept;
  /// Whether `RecordedCall::hidden` is worth finding out.
  [[nodiscard]] bool in_trial() const noexcept { return in_trial_.load(std::memory_order_relaxed); }

  /// After a `timed_eager` turn.
  void ran_eagerly(Microseconds cost);
  /// @returns why, if the region now runs eagerly for a long while.
  std::optional<Loss> recorded(const RecordedCall& call);

  void reset();

 private:
  struct Window {
    int calls = 0;
    std::size_t nodes = 0;
    Microseconds cost{0};
  };

  /// Less than any launch has been seen to cost the host.
  static constexpr Microseconds cheapest_launch{2};

  std::optional<Loss> watch(const RecordedCall& call);
  std::optional<Loss> end_round(const RecordedCall& call, Microseconds eager);
  void start_round();
  Loss give_up(const Loss& loss);

  std::atomic<int> eager_turns_{0};
  std::atomic<bool> in_trial_{false};

  std::mutex mutex_;
  Window window_;
  Microseconds tolerated_per_node_ = cheapest_launch;
  std::optional<Microseconds> eager_cost_;
  int evidence_ = 0;
  unsigned rounds_ = 0;
};

}  // namespace capgraph::detail
