#pragma once

#include "common/call_sites.hpp"
#include "common/record.hpp"

namespace capgraph::detail {

/// Estimates what one thread would save without each of its calls, and adds that to their sites. It
/// reads no clock.
///
/// Without a wait, the host and the GPU would overlap, and the loop would take as long as the
/// slower of the two. So removing a wait saves the time that the host spends in it, or the time
/// that the GPU stands idle because of it, whichever is less. The GPU is idle for a round trip, and
/// then until the thread's next kernels reach the driver.
class SavingEstimate {
 public:
  using Duration = Record::Duration;

  struct Call {
    CallSite& site;
    CallSite::Index index;
    CallFacts facts;
    Duration start;
    Duration end;
    bool might_be_skipped = false;
  };

  /// @param now gives the time, which only the first launch after a wait needs.
  template <class Clock>
  void add_launch(Clock now) noexcept {
    async_read_ = nullptr;
    if (follows_wait()) launched_ = now();
  }

  /// Held kernels have reached the driver. Any thread may call this.
  void add_send(Duration time, bool on_other_stream) noexcept;

  void add_call(const Call& call) noexcept;

 private:
  [[nodiscard]] bool follows_wait() const noexcept {
    return wait_.site != nullptr && launched_ == Duration::zero();
  }
  /// Adds what has become known of the last wait since it returned.
  void finish_wait() noexcept;

  /// The first since the thread last launched.
  struct Wait {
    CallSite* site = nullptr;
    CallSite::Index index = 0;
    Duration spent{};
    Duration end{};
    Duration credited{};
    Duration in_later_calls{};  ///< Those get their own credit.
    bool might_be_skipped = false;
  };
  Wait wait_;
  CallSite* async_read_ = nullptr;  ///< The latest, if there has been no launch or wait since.
  Duration launched_{};
  std::atomic<Duration> sent_{};
  std::atomic<bool> changed_stream_{false};
};

}  // namespace capgraph::detail
