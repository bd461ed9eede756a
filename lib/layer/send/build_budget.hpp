#pragma once

#include "common/record.hpp"

#include <atomic>
#include <cstddef>

namespace capgraph::detail {

/// The time that the process may spend on building graphs. What graphs save fills it, and so does a
/// small share of all time, so that graphs which never pay waste little. Thread-safe.
///
/// It counts typical costs, and only so much of a stall, since one preemption could spoil a
/// measured one.
class BuildBudget {
 public:
  using Duration = Record::Duration;

  struct Build {
    std::size_t steps;
    /// The program has marked a loop, which may build much before it has saved any.
    bool known_loop;
    /// It only saves patches of another graph, which is a smaller gain. So it leaves both time and
    /// memory for segments that have no graph at all.
    bool spare = false;
    bool evicts = false;  ///< There is no room for it beside the others.
  };

  [[nodiscard]] bool allows(const Build& build, Duration now) noexcept;

  /// Where a loop's graphs don't all fit, each new one would push out the next that it needs. So
  /// once a graph that was in use has been evicted, builds that would evict another must pause.
  void note_eviction(Duration last_used, Duration now) noexcept;

  /// @returns what such a build usually takes.
  Duration pay_for_build(std::size_t steps, bool spare) noexcept;

  /// For time beyond that, in waiting for an idle GPU or for the driver's locks. It holds up every
  /// thread, whatever comes of it.
  void pay_for_stall(Duration stall) noexcept;

  void add_savings(const Record& record, bool known_loop) noexcept;

  /// A marked loop has begun on a new stream. The debts of earlier ones are forgiven, but seldom.
  void begin_loop(Duration now) noexcept;

  /// Forgives what has been spent.
  void refill() noexcept {
    credit_ = initial_credit;
    crowded_at_ = 0;
  }

 private:
  // In nanoseconds.
  static constexpr std::int64_t initial_credit = 1'500'000;

  std::atomic<std::int64_t> credit_{initial_credit};
  std::atomic<std::int64_t> earned_until_{0};
  std::atomic<std::int64_t> forgiven_at_{0};
  std::atomic<std::int64_t> crowded_at_{0};
};

[[nodiscard]] BuildBudget& build_budget() noexcept;

}  // namespace capgraph::detail
