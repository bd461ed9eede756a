#pragma once

#include "layer/driver/this_thread.hpp"
#include "layer/watch/known_stacks.hpp"
#include "layer/watch/saving_estimate.hpp"

namespace capgraph::detail {

/// Puts one thread's calls and records down to their sites, and on the timeline. It is used only
/// while sites are kept.
class ThreadLog {
 public:
  /// It has a new thread, which is this one.
  void adopt() noexcept;

  /// For whichever thread is adding the record to the scopes.
  void add(const Record& record) noexcept;

  // The rest is for its own thread.

  void begin_call(bool launches) noexcept {
    cut_ = nullptr;
    if (launches) estimate_.add_launch(read_clock);
  }

  /// For a call that has no facts, and so counts only for what its records say.
  void end_call(const DriverCall& call, bool launches) noexcept {
    if (cut_ != nullptr) add_cut(call);
    if (launches && unheld_ > 0) add_unheld(call);
  }

  void end_call(const DriverCall& call, const CallFacts& facts, Record::Duration start,
                Record::Duration end, bool might_be_skipped) noexcept;

 private:
  void add_cut(const DriverCall& call) noexcept;
  void add_unheld(const DriverCall& call) noexcept;
  void add_to_timeline(const Record& record) const noexcept;

  std::atomic<const ThisThread*> owner_{nullptr};
  std::atomic<int> thread_id_{0};
  KnownStacks stacks_;
  SavingEstimate estimate_;

  const char* cut_ = nullptr;  ///< The cause, if the present call has cut a segment.
  Record::Duration cut_cost_{};
  std::size_t unheld_ = 0;  ///< Launches, until the next one gives them a site.
  const char* why_unheld_ = nullptr;
};

}  // namespace capgraph::detail
