#pragma once

#include "common/environment.hpp"
#include "common/layer_interface.hpp"
#include "layer/hold/policy/hold_policy.hpp"
#include "layer/process/pauses.hpp"
#include "layer/process/records.hpp"
#include "layer/watch/thread_log.hpp"

#include <atomic>

namespace capgraph::detail {

/// One thread's open scopes and its policy: all that reads its records.
class Scopes {
 public:
  /// @param whole_thread it stands for `capgraph-run`, and so doesn't mark a loop.
  void open(LayerScope& scope, bool whole_thread) noexcept;
  void close(LayerScope& scope) noexcept;

  /// Closes them all. The policy stays, since the next thread is likely to do the same work.
  void end_thread() noexcept;

  /// The thread is in a loop, so it may begin to hold.
  void end_warm_up() noexcept;

  /// Null if none is open.
  [[nodiscard]] LayerScope* innermost() const noexcept { return innermost_; }

  /// Whether the innermost scope is the program's own, or no decision may depend on time.
  [[nodiscard]] bool is_known_loop() const noexcept;

  /// Whether its decisions may depend on time.
  [[nodiscard]] bool is_timed() const noexcept {
    return self_timing_ && (innermost_ == nullptr || innermost_->self_timing);
  }

  /// Whether its next launch may be held. For its own thread, which needs no lock.
  [[nodiscard]] bool holds() const noexcept {
    return (holds_.load(std::memory_order_relaxed) || !is_timed()) && !is_paused();
  }

  /// Whether anything needs to know when it makes plain launches and waits.
  [[nodiscard]] bool is_watched() const noexcept {
    return policy_.watches(unrecorded_launches_) || kept_sites() != nullptr;
  }

  /// Gives it to the policy, to every open scope, and to the reports of the process.
  void add(Record record) noexcept;

  /// For a launch that wasn't held because `holds` was false.
  void count_plain_launch() noexcept {
    if (is_paused()) return add_paused_launch();
    ++unrecorded_launches_;
    if (is_watched() && policy_.wants_record(unrecorded_launches_)) add_plain_launches();
  }

  /// It goes in the next record. One is made early for a scope that opens or closes before then.
  void count_held_launch() noexcept { ++unrecorded_launches_; }

  /// So does this.
  void count(std::size_t Savings::* saving) noexcept { ++(unrecorded_savings_.*saving); }

  /// Makes a record of what has been counted since the last one, if anything has.
  void add_unrecorded() noexcept;

  /// For any thread. The policy starts afresh at the next record.
  void forget_policy() noexcept { forgets_policy_ = holds_ = true; }

  [[nodiscard]] ThreadLog& log() noexcept { return log_; }

 private:
  void add_plain_launches() noexcept;
  void add_paused_launch() noexcept;

  LayerScope* innermost_ = nullptr;
  const LayerScope* whole_thread_ = nullptr;
  std::size_t unrecorded_launches_ = 0;
  Savings unrecorded_savings_;
  const bool self_timing_ = environment::self_timing();
  HoldPolicy policy_;
  std::atomic<bool> holds_{false};
  std::atomic<bool> forgets_policy_{false};
  ThreadLog log_;
};

}  // namespace capgraph::detail
