#pragma once

#include "layer/hold/active_set.hpp"
#include "layer/hold/delivery.hpp"
#include "layer/hold/hold_status.hpp"
#include "layer/hold/policy/segment_sizer.hpp"
#include "layer/send/owed_wait.hpp"

#include <atomic>
#include <mutex>
#include <utility>

namespace capgraph::detail {

/// Gathers one thread's launches into segments, under a lock that other threads take to send them.
/// They are all for one stream, so a thread's work reaches the driver in the order of its calls.
///
/// No thread takes the lock of one of these while it holds another's. A `cause` is for the user;
/// null for one that isn't worth counting.
class Gatherer final : SenderJob {
 public:
  explicit Gatherer(Scopes& scopes);

  /// All that hold launches, and some that did a moment ago.
  [[nodiscard]] static ActiveSet<Gatherer>& active() noexcept;

  /// The one that may owe a wait, or null.
  [[nodiscard]] static Gatherer* debtor() noexcept { return only_debtor; }

  // For its own thread.

  /// Adds to the segment that is being gathered. False if there is none for this stream.
  /// @param held a `HeldLaunch`, a `HeldTransfer` or a `HeldOwnLaunch`.
  template <class Held>
  [[nodiscard]] bool append(const Held& held) noexcept;

  /// Begins a segment, on a stream that isn't capturing. False if the launch must go to the driver.
  template <class Held>
  [[nodiscard]] bool begin_segment(const Held& held) noexcept;

  /// Whether it has held a launch since its own last call that sent them. Another thread may have
  /// ended that burst since.
  [[nodiscard]] bool needs_own_send() const noexcept {
    return needs_own_send_.load(std::memory_order_relaxed);
  }

  /// Null before its first segment.
  [[nodiscard]] StreamState* latest_stream() const noexcept { return delivery_.stream(); }

  /// Whether its latest launches were for another stream than this.
  [[nodiscard]] bool was_on_other_stream(CUstream stream, CUcontext context) const noexcept;

  void send_own(const char* cause) noexcept;

  /// Whether a step may join the burst now. The burst's earlier steps would wait for it on later
  /// passes, so it may not if the host has done other work since the last one.
  [[nodiscard]] bool may_join() noexcept;

  /// How many steps it has ever held.
  [[nodiscard]] std::uint64_t count_steps() const noexcept {
    return launches_.load(std::memory_order_relaxed);
  }

  /// The latest of the program's kernels that it has held, once. Null if there was none since.
  [[nodiscard]] const void* take_last_kernel() noexcept {
    return std::exchange(last_kernel_, nullptr);
  }

  /// The program has put a wait or a transfer on the stream, which the driver sees as nothing, or
  /// as a kernel.
  void note_barrier(CUstream stream) noexcept { barrier_on_ = stream; }
  /// Whether that comes just before the launch that is being made on the stream.
  [[nodiscard]] bool follows_barrier(CUstream stream) const noexcept {
    return barrier_on_ == stream;
  }
  void note_launch(CUstream stream) noexcept {
    if (follows_barrier(stream)) barrier_on_ = nullptr;
  }

  /// Gives `action` the wait that it owes, and the number of steps that it is gathering.
  template <class Action>
  void change_owed_wait(Action action) noexcept {
    const std::lock_guard lock(mutex_);
    action(owed_, segment_.size());
    publish_debt();
  }

  void note_wait() noexcept { has_waited_.store(true, std::memory_order_relaxed); }

  /// The failure of a launch that was sent after its call had returned, once.
  [[nodiscard]] CUresult take_error() noexcept { return delivery_.take_error(); }

  /// Runs `action` while no other thread can be adding records to the scopes.
  template <class Action>
  void undisturbed(Action action) noexcept {
    std::unique_lock lock(mutex_, std::defer_lock);
    if (needs_own_send()) lock.lock();
    action();
  }

  /// Sends, and makes it ready for another thread.
  void retire() noexcept;

  // For other threads.

  [[nodiscard]] const HoldStatus& status() const noexcept { return status_; }

  void send_from_elsewhere(const char* cause) noexcept;

  /// Pays the wait that it owes. For its own thread too.
  void pay(const char* cause, bool on_own_thread) noexcept;

  /// Has a sender do that, and waits a while for it. For a caller that can't observe the launches,
  /// and so must not be stuck with them on a full queue.
  void hurry(const char* cause) noexcept;

  /// The same, but gives up after a second if its thread, or the sender, is stuck in a send.
  /// Returns whether it sent.
  [[nodiscard]] bool send_at_exit() noexcept;

  /// Forgets where its bursts of launches have ended.
  void forget_bursts() noexcept;

  /// For the timer, once a tick: has a sender send what has been held for too long.
  /// @returns whether the thread has launched since the last tick, or still holds launches.
  bool check_progress() noexcept;

 private:
  template <class Held>
  [[nodiscard]] bool add(const Held& held) noexcept;
  template <class Held>
  [[nodiscard]] bool is_still_safe(const Held& held) noexcept;
  /// Begins the segment's record.
  /// @param now zero if the clock has yet to be read.
  [[nodiscard]] Record end_gathering(Record::Duration now = {}) noexcept;
  void send_segment(const Record& record, bool on_own_thread) noexcept;
  void send_full() noexcept;
  /// Keeps an owed wait from having to wait for the steps after it.
  void mark_owed_steps() noexcept;
  void publish_debt() noexcept;
  /// Whether the burst is expected to end after a transfer's steps, or was expected to end here.
  [[nodiscard]] bool is_near_limit() const noexcept;
  void note_step_time() noexcept;
  void request_send() noexcept;
  /// Makes the send that the timer or `hurry` has asked for.
  void send() noexcept override;
  void cut(const char* cause, bool on_own_thread) noexcept;

  alignas(64) static inline std::atomic<Gatherer*> only_debtor{nullptr};

  HoldStatus status_;
  /// In `active()`. It is changed there only under the lock.
  const std::size_t place_ = active().add(*this);

  std::mutex mutex_;
  std::atomic<bool> needs_own_send_{false};  ///< In a burst, or not yet rejoined.
  std::atomic<bool> has_waited_{false};      ///< For the GPU, since its last burst began.
  std::atomic<std::uint64_t> launches_{0};
  std::atomic<std::uint64_t> segments_{0};
  Scopes& scopes_;
  Segment segment_;
  std::size_t limit_ = 0;
  bool far_ahead_ = false;
  Record::Duration preparing_{};
  Record::Duration gathering_since_{};
  /// Of the last step, if `is_near_limit`. It is kept only while `bursts_to_time_` isn't zero.
  Record::Duration step_time_{};
  /// A loop in which no step asks to join needn't pay for readings of the clock.
  unsigned bursts_to_time_ = 0;
  const void* last_kernel_ = nullptr;
  CUstream barrier_on_ = nullptr;
  OwedWait owed_;
  SegmentSizer sizer_;
  Delivery delivery_{scopes_};

  // What a sender has been asked for.
  alignas(64) std::atomic<bool> requested_{false};
  std::atomic<const char*> hurried_by_{nullptr};
  std::atomic<std::uint64_t> hurries_served_{0};
  std::atomic<std::uint64_t> overdue_segment_{0};

  // The timer's own.
  std::uint64_t launches_at_tick_ = 0;
  std::uint64_t segments_at_tick_ = 0;
  int ticks_held_ = 0;
  int quiet_ticks_ = 0;
};

}  // namespace capgraph::detail
