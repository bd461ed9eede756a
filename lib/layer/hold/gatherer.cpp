#include "layer/hold/gatherer.hpp"

#include "common/environment.hpp"
#include "common/wait_until.hpp"
#include "layer/hold/timer_signal.hpp"
#include "layer/process/availability.hpp"
#include "layer/process/records.hpp"

#include <algorithm>
#include <type_traits>
#include <utility>

namespace capgraph::detail {
namespace {

constexpr const char* host_pause = "a pause of the host";

void bump(std::atomic<std::uint64_t>& counter) {
  counter.store(counter.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

template <class Held>
bool is_unasked(const Held& held) {
  if constexpr (std::is_same_v<Held, HeldOwnLaunch>) return held.is_still_safe != nullptr;
  return false;
}

}  // namespace

template <class Held>
bool Gatherer::is_still_safe(const Held& held) noexcept {
  if constexpr (std::is_same_v<Held, HeldOwnLaunch>) {
    // A thread that frees the memory from now on comes for the lock first, and finds the step held.
    only_debtor = this;
    if (held.is_still_safe()) return true;
    publish_debt();
  }
  return false;
}

Gatherer::Gatherer(Scopes& scopes) : scopes_(scopes), sizer_(environment::hold_limit() / 4) {}

ActiveSet<Gatherer>& Gatherer::active() noexcept {
  static ActiveSet<Gatherer> set;
  return set;
}

bool Gatherer::was_on_other_stream(CUstream stream, CUcontext context) const noexcept {
  return delivery_.stream() != nullptr && !delivery_.stream()->is(stream, context);
}

template <class Held>
bool Gatherer::append(const Held& held) noexcept {
  if (!status_.is_holding_on(held.stream)) return false;
  const std::lock_guard lock(mutex_);
  if (segment_.empty() || delivery_.stream()->context != held.context) return false;
  // An upload that waits for its kernels keeps nothing from starting.
  if (std::is_same_v<Held, HeldLaunch> && segment_.has_only_own_kernels()) {
    gathering_since_ = read_clock();
  }
  if (!add(held)) return false;
  if (segment_.size() >= limit_) send_full();
  note_step_time();
  return true;
}

template <class Held>
bool Gatherer::begin_segment(const Held& held) noexcept {
  StreamState* stream = delivery_.stream();
  const bool far_ahead =
      stream != nullptr && stream->handle == held.stream && stream->wait_for_room();
  const std::lock_guard lock(mutex_);
  // A transfer only joins launches. Alone it would wait for the timer, and gain nothing.
  if (std::is_same_v<Held, HeldTransfer> && !sizer_.in_burst()) return false;
  if (!segment_.empty() || place_ == ActiveSet<Gatherer>::capacity) return false;
  active().activate(place_);
  Stopwatch watch;
  const StreamState* const before = stream;
  stream = delivery_.prepare(held.stream, held.context);
  if (stream == nullptr || !add(held)) return false;
  // Preparing the same stream again takes no time, unless it is the per-thread one.
  preparing_ =
      stream != before || held.stream == CU_STREAM_PER_THREAD ? watch.lap() : Record::Duration();
  gathering_since_ = watch.last();
  far_ahead_ = far_ahead;
  segment_.steps().known_loop = scopes_.is_known_loop();
  bump(segments_);
  needs_own_send_.store(true, std::memory_order_relaxed);
  if (!sizer_.in_burst()) {
    if (bursts_to_time_ > 0) --bursts_to_time_;
    sizer_.start_burst(segment_.steps().tape.steps().front().launch.kernel.handle,
                       has_waited_.exchange(false));
  }
  limit_ = sizer_.next_length();
  // Published before the checks, so that whoever changes their answer finds it held.
  if (limit_ > 1 || is_unasked(held)) status_.set(*stream);
  if (limit_ > 1 && !stream->is_closed() && why_stood_aside() == nullptr && !is_exiting()) {
    wake_timer();
    note_step_time();
    return true;
  }
  send_segment(end_gathering(gathering_since_), true);
  note_step_time();
  return true;
}

template bool Gatherer::append(const HeldLaunch&) noexcept;
template bool Gatherer::append(const HeldTransfer&) noexcept;
template bool Gatherer::append(const HeldOwnLaunch&) noexcept;
template bool Gatherer::begin_segment(const HeldOwnLaunch&) noexcept;
template bool Gatherer::begin_segment(const HeldLaunch&) noexcept;
template bool Gatherer::begin_segment(const HeldTransfer&) noexcept;

template <class Held>
bool Gatherer::add(const Held& held) noexcept {
  if (is_unasked(held) && !is_still_safe(held)) return false;
  if (!segment_.add(held)) return false;
  if (std::is_same_v<Held, HeldOwnLaunch>) note_barrier(held.stream);
  bump(launches_);
  owed_.note_work();
  if constexpr (std::is_same_v<Held, HeldLaunch>) {
    scopes_.count_held_launch();
    last_kernel_ = held.known.function;
  } else {
    owed_.note_transfer(segment_.size());
  }
  return true;
}

bool Gatherer::is_near_limit() const noexcept {
  constexpr std::size_t most_steps_of_transfer = 2;
  return segment_.empty() || segment_.size() + most_steps_of_transfer >= limit_;
}

void Gatherer::note_step_time() noexcept {
  if (bursts_to_time_ > 0 && is_near_limit()) step_time_ = read_clock();
}

bool Gatherer::may_join() noexcept {
  // About what a transfer saves by joining.
  constexpr std::chrono::microseconds longest_gap{5};
  const std::lock_guard lock(mutex_);
  if (!sizer_.in_burst()) return false;
  constexpr unsigned bursts_until_next_join = 64;
  if (std::exchange(bursts_to_time_, bursts_until_next_join) == 0) step_time_ = read_clock();
  return !is_near_limit() || !scopes_.is_timed() || read_clock() - step_time_ < longest_gap;
}

void Gatherer::publish_debt() noexcept {
  if (owed_.exists() != (only_debtor == this)) only_debtor = owed_.exists() ? this : nullptr;
}

void Gatherer::mark_owed_steps() noexcept {
  if (only_debtor != this || segment_.empty()) return;
  const std::optional<OwedWait::Insertion> signal = owed_.before_send(segment_.size());
  if (signal && !segment_.insert(signal->step, owed_.staging().move(signal->arguments))) {
    owed_.postpone(0);
  }
  publish_debt();
}

void Gatherer::pay(const char* cause, bool on_own_thread) noexcept {
  const std::lock_guard lock(mutex_);
  if (owed_.is_for_work()) cut(cause, on_own_thread);
  const bool is_watched = owed_.is_for_work() && publishes();
  const Record::Duration start = is_watched ? read_clock() : Record::Duration();
  if (owed_.exists()) owed_.pay();
  if (is_watched) publish_wait(start, read_clock());
  publish_debt();
}

Record Gatherer::end_gathering(Record::Duration now) noexcept {
  Record record;
  if (segment_.empty()) return record;
  record.ended = now != Record::Duration::zero() ? now : read_clock();
  record.far_ahead = far_ahead_;
  record.preparing = preparing_;
  record.gathering = record.ended - gathering_since_;
  sizer_.sent(segment_.size(), segment_.size() > 2 ? record.gathering : Record::Duration());
  mark_owed_steps();
  segment_.batch_uploads();
  return record;
}

void Gatherer::send_segment(const Record& record, bool on_own_thread) noexcept {
  delivery_.send(segment_, record, on_own_thread);
  status_.clear();
}

void Gatherer::send_full() noexcept {
  const bool may_wait = sizer_.is_mid_burst(segment_.size());
  const Record record = end_gathering();
  if (!may_wait || !delivery_.hand_over(segment_, record)) send_segment(record, true);
}

void Gatherer::cut(const char* cause, bool on_own_thread) noexcept {
  const bool holds_launches = segment_.empty() || !segment_.has_only_own_kernels();
  Record record = end_gathering();
  if (sizer_.in_burst()) record.cause = cause;
  record.overdue = cause == host_pause && holds_launches;
  send_segment(record, on_own_thread);
  sizer_.end_burst();
  if (!on_own_thread) return;
  delivery_.rejoin();
  needs_own_send_.store(false, std::memory_order_relaxed);
}

void Gatherer::send_own(const char* cause) noexcept {
  if (!needs_own_send()) return;
  const std::lock_guard lock(mutex_);
  cut(cause, true);
}

void Gatherer::retire() noexcept {
  const std::lock_guard lock(mutex_);
  cut(nullptr, true);
  delivery_.reset();
  if (place_ < ActiveSet<Gatherer>::capacity) active().deactivate(place_);
}

void Gatherer::send_from_elsewhere(const char* cause) noexcept {
  const std::lock_guard lock(mutex_);
  if (status_.is_holding()) cut(cause, false);
}

bool Gatherer::send_at_exit() noexcept {
  std::unique_lock lock(mutex_, std::defer_lock);
  wait_until([&] { return !delivery_.is_being_sent() && lock.try_lock(); });
  if (lock) send_segment(end_gathering(), false);
  return lock.owns_lock();
}

void Gatherer::forget_bursts() noexcept {
  const std::lock_guard lock(mutex_);
  sizer_.forget();
  scopes_.forget_policy();
  delivery_.forget_habits();
  has_waited_ = false;
}

bool Gatherer::check_progress() noexcept {
  const std::uint64_t launches = launches_.load(std::memory_order_relaxed);
  const std::uint64_t segments = segments_.load(std::memory_order_relaxed);
  const bool launched = std::exchange(launches_at_tick_, launches) != launches;
  ticks_held_ = std::exchange(segments_at_tick_, segments) == segments
                    ? std::min(ticks_held_ + 1, ticks_per_hold_limit)
                    : 1;
  quiet_ticks_ = launched || status_.is_holding() ? 0 : quiet_ticks_ + 1;
  if (quiet_ticks_ >= ticks_per_hold_limit) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (lock && !status_.is_holding()) active().deactivate(place_);
  }
  if (!status_.is_holding()) return launched;
  if (launched && ticks_held_ < ticks_per_hold_limit) return true;
  overdue_segment_ = segments;
  request_send();
  return true;
}

void Gatherer::hurry(const char* cause) noexcept {
  const std::uint64_t served = hurries_served_;
  wait_until(
      [&] {
        if (hurries_served_ != served || !status_.is_holding()) return true;
        hurried_by_ = cause;
        request_send();
        return false;
      },
      std::chrono::milliseconds(250));
}

void Gatherer::request_send() noexcept {
  // One at a time, so that a full queue takes up one sender at most.
  if (!requested_.exchange(true)) post_to_free_sender(*this);
}

void Gatherer::send() noexcept {
  const std::lock_guard lock(mutex_);
  const bool overdue = overdue_segment_.exchange(0) == segments_.load(std::memory_order_relaxed);
  if (const char* const cause = hurried_by_.exchange(nullptr)) {
    if (status_.is_holding()) cut(cause, false);
    ++hurries_served_;
  } else if (overdue && !segment_.empty()) {
    cut(host_pause, false);
  } else if (overdue && status_.is_holding()) {
    send_segment({}, false);  // All that is left is a handover.
  }
  requested_ = false;
}

}  // namespace capgraph::detail
