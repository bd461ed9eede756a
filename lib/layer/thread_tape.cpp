#include "layer/thread_tape.hpp"

#include "common/environment.hpp"
#include "common/hash.hpp"
#include "common/wait_until.hpp"
#include "layer/availability.hpp"
#include "layer/progress.hpp"
#include "layer/sender.hpp"
#include "layer/streams.hpp"
#include "layer/threads.hpp"

#include <algorithm>
#include <type_traits>
#include <utility>

namespace capgraph::detail {
namespace {

void bump(std::atomic<std::uint64_t>& counter) {
  counter.store(counter.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

bool is_default(CUstream stream) {
  return stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

}  // namespace

ThreadTape::ThreadTape() : sizer_(environment::hold_limit() / 4) {}

void ThreadTape::open(LayerScope& scope) noexcept {
  const Handling handling;
  const std::lock_guard lock(mutex_);
  scopes_.open(scope);
}

void ThreadTape::close(LayerScope& scope) noexcept {
  const Handling handling;
  const std::lock_guard lock(mutex_);
  if (scopes_.innermost() == &scope && (scope.outer == nullptr || scope.outer == &whole_thread)) {
    cut(nullptr, true);
  }
  scopes_.close(scope);
}

bool ThreadTape::was_on_other_stream(CUstream stream, CUcontext context) const noexcept {
  return stream_ && (stream_->handle != stream || stream_->context != context);
}

template <class Held>
bool ThreadTape::append(const Held& held) noexcept {
  if (held_on_.load(std::memory_order_relaxed) != held.stream) return false;
  const std::lock_guard lock(mutex_);
  if (tape_.steps().empty() || stream_->context != held.context || !add(held)) return false;
  if (tape_.steps().size() == 2) gathering_since_ = Clock::now();
  if (tape_.steps().size() >= limit_) send_full();
  return true;
}

template <class Held>
bool ThreadTape::begin_segment(const Held& held) noexcept {
  if (stream_ && stream_->handle == held.stream) stream_->wait_for_room();
  const std::lock_guard lock(mutex_);
  // A transfer only joins launches. Alone it would wait for the progress thread, and gain nothing.
  if (std::is_same_v<Held, HeldTransfer> && !sizer_.in_burst()) return false;
  if (!tape_.steps().empty() || scopes_.should_pause()) return false;
  rejoin();
  if (!stream_ || stream_->is_closed() || was_on_other_stream(held.stream, held.context)) {
    send(true);  // A handover may still need the old stream.
    try {
      stream_ = find_stream(held.stream, held.context);
    } catch (const std::bad_alloc&) {
      return false;
    }
  }
  if (!stream_ || !stream_->prepare_to_hold()) return false;
  form_ = 0;
  if (!add(held)) return false;
  bump(segments_);
  needs_own_send_.store(true, std::memory_order_relaxed);
  if (!sizer_.in_burst()) {
    sizer_.start_burst(tape_.steps().front().launch.kernel.handle, has_waited_.exchange(false));
  }
  limit_ = sizer_.next_length();
  if (limit_ > 1) {
    device_.store(stream_->device, std::memory_order_relaxed);
    blocking_.store(stream_->blocking, std::memory_order_relaxed);
    // Published before the checks, so that whoever changes their answer finds it held.
    held_on_ = held.stream;
    if (!stream_->is_closed() && why_stood_aside() == nullptr && !is_exiting() &&
        watch_progress()) {
      return true;
    }
  }
  send(true);
  return true;
}

template bool ThreadTape::append(const HeldLaunch&) noexcept;
template bool ThreadTape::append(const HeldTransfer&) noexcept;
template bool ThreadTape::begin_segment(const HeldLaunch&) noexcept;
template bool ThreadTape::begin_segment(const HeldTransfer&) noexcept;

bool ThreadTape::add(const HeldLaunch& held) noexcept {
  KernelLaunch launch = held.launch;
  launch.kernel = {held.known.function, KernelRef::Kind::watched};
  try {
    if (held.packed_bytes == LaunchKind::unpacked) {
      tape_.add_kernel(launch, {held.arguments, held.known.sizes, held.known.count});
    } else {
      tape_.add_packed_kernel(launch, static_cast<const void*>(held.arguments), held.packed_bytes);
    }
  } catch (const std::bad_alloc&) {
    return false;
  }
  const dim3 cluster = held.known.required_cluster;
  form_ = mix(mix_bytes(form_, &launch.attributes, sizeof launch.attributes),
              1 + (cluster.x | cluster.y << 8U | cluster.z << 16U));
  bump(launches_);
  scopes_.count_launch();
  return true;
}

bool ThreadTape::add(const HeldTransfer& held) noexcept {
  try {
    tape_.add_transfer(held.kind, held.operands);
  } catch (const std::bad_alloc&) {
    return false;
  }
  form_ = mix(form_, ~static_cast<std::uint64_t>(held.kind));
  bump(launches_);
  return true;
}

void ThreadTape::send_full() noexcept {
  const bool may_wait = sizer_.is_mid_burst(tape_.steps().size());
  const Clock::duration gathering = end_gathering();
  finish_handover();
  // Another thread can't name a per-thread stream, and a substitute would cost what is saved.
  if (!may_wait || stream_->handle == CU_STREAM_PER_THREAD ||
      !handover_policy_.should_hand_over(gathering)) {
    return send_steps(true);
  }
  if (!has_sender()) {
    handover_policy_.rest();
    return send_steps(true);
  }
  const Clock::time_point start = Clock::now();
  handover_.begin(tape_, form_, *stream_);
  wake_sender();
  handover_policy_.note_gain(start - Clock::now());
}

void ThreadTape::send(bool on_own_thread) noexcept {
  if (!tape_.steps().empty()) end_gathering();
  finish_handover();
  send_steps(on_own_thread);
}

void ThreadTape::send_steps(bool on_own_thread) noexcept {
  if (!tape_.steps().empty()) {
    const SendResult result = stream_->send(tape_, form_, on_own_thread, memory_limit());
    tape_.clear();
    must_rejoin_ = !on_own_thread && stream_->handle == CU_STREAM_PER_THREAD;
    error_.note(result.status);
    note_sent(result);
  }
  held_on_.store(nullptr, std::memory_order_release);
}

void ThreadTape::finish_handover() noexcept {
  if (!handover_.is_open()) return;
  const Handover::Sent sent = handover_.finish();
  handover_policy_.note_gain(sent.saved);
  note_sent(sent.result);
}

void ThreadTape::note_sent(const SendResult& result) noexcept {
  scopes_.count_segment(result);
  enforce_memory_limit();
}

ThreadTape::Clock::duration ThreadTape::end_gathering() noexcept {
  // The clock is read from the second launch on, so that a launch alone costs no more.
  const auto count = static_cast<long>(tape_.steps().size());
  const Clock::duration time = count > 2
                                   ? (Clock::now() - gathering_since_) * (count - 1) / (count - 2)
                                   : Clock::duration::zero();
  sizer_.sent(tape_.steps().size(), time);
  return time;
}

void ThreadTape::cut(const char* cause, bool on_own_thread) noexcept {
  send(on_own_thread);
  if (cause != nullptr && sizer_.in_burst()) scopes_.count_cut(cause);
  sizer_.end_burst();
  if (!on_own_thread) return;
  rejoin();
  needs_own_send_.store(false, std::memory_order_relaxed);
}

void ThreadTape::rejoin() noexcept {
  if (std::exchange(must_rejoin_, false)) error_.note(stream_->rejoin());
}

void ThreadTape::send_own(const char* cause) noexcept {
  if (!needs_own_send()) return;
  const std::lock_guard lock(mutex_);
  cut(cause, true);
}

void ThreadTape::retire() noexcept {
  const std::lock_guard lock(mutex_);
  cut(nullptr, true);
  scopes_ = {};
  check.reset();
  own_scope_depth = 0;
  stream_.reset();
  error_.take();
  handover_policy_ = {};
}

bool ThreadTape::precedes(CUstream stream, bool any_device) const noexcept {
  CUstream held = held_on_.load(std::memory_order_acquire);
  if (held == nullptr) return false;
  if (!is_default(stream)) {
    return stream == held || (held == CU_STREAM_LEGACY && is_blocking(stream));
  }
  if (stream == CU_STREAM_LEGACY ? !blocking_.load(std::memory_order_relaxed)
                                 : held != CU_STREAM_LEGACY) {
    return false;
  }
  CUdevice device = 0;
  return any_device || real_driver().ctx_get_device(&device) != CUDA_SUCCESS ||
         device == device_.load(std::memory_order_relaxed);
}

void ThreadTape::send_from_elsewhere(const char* cause) noexcept {
  const std::lock_guard lock(mutex_);
  if (is_holding()) cut(cause, false);
}

bool ThreadTape::send_at_exit() noexcept {
  std::unique_lock lock(mutex_, std::defer_lock);
  wait_until([&] { return !handover_.is_being_sent() && lock.try_lock(); });
  if (lock) send(false);
  return lock.owns_lock();
}

void ThreadTape::forget_bursts() noexcept {
  const std::lock_guard lock(mutex_);
  sizer_.forget();
  handover_policy_ = {};
  has_waited_ = false;
}

bool ThreadTape::check_progress(std::chrono::nanoseconds tick) noexcept {
  const std::uint64_t launches = launches_.load(std::memory_order_relaxed);
  const std::uint64_t segments = segments_.load(std::memory_order_relaxed);
  const bool launched = std::exchange(launches_at_tick_, launches) != launches;
  ticks_held_ = std::exchange(segments_at_tick_, segments) == segments
                    ? std::min(ticks_held_ + 1, ticks_per_hold_limit)
                    : 1;
  if (!is_holding()) return launched;
  if (launched && ticks_held_ < ticks_per_hold_limit) return true;
  // Whoever has the lock, or is sending a handover, may be stuck on a full queue.
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || handover_.is_being_sent() || segments_.load(std::memory_order_relaxed) != segments) {
    return true;
  }
  if (tape_.steps().empty()) {
    send(false);  // All that is left is a handover.
  } else {
    cut("a pause of the host", false);
    scopes_.count_delay((tick * ticks_held_) - (tick / 2));
  }
  return true;
}

}  // namespace capgraph::detail
