#include "layer/send/owed_wait.hpp"

#include "layer/driver/real_driver.hpp"

#include <utility>

namespace capgraph::detail {
namespace {

std::atomic<bool> any_postponed{false};
std::atomic<std::uint64_t> payments{0};
std::atomic<std::uint64_t> polls{0};

}  // namespace

void OwedWait::begin(CUstream stream, CUcontext context, Staging& staging) noexcept {
  stream_ = stream;
  context_ = context;
  staging_ = &staging;
  staging.pinned().owed_signal = 0;
  note_finished(false);
}

void OwedWait::note_finished(bool polled) noexcept {
  if (std::exchange(signals_, 0) != 0) staging_->pinned().owed_signal = 0;
  steps_.reset();
  signal_ = 0;
  event_ = nullptr;
  sends_ = 0;
  owes_idle_ = polled;
  forget_postponed();
}

void OwedWait::postpone(std::size_t steps) noexcept {
  steps_ = steps;
  if (!std::exchange(has_postponed_, true)) any_postponed = true;
}

void OwedWait::forget_postponed() noexcept {
  if (std::exchange(has_postponed_, false)) any_postponed = false;
}

void OwedWait::note_transfer(std::size_t steps) noexcept {
  if (steps_ == steps - 1) steps_ = steps;
}

bool OwedWait::has_signalled() const noexcept {
  return static_cast<std::int32_t>(staging_->pinned().owed_signal - signal_) >= 0;
}

std::optional<OwedWait::Insertion> OwedWait::before_send(std::size_t steps) noexcept {
  // What has come true is forgotten long before the queue can fill. Another thread then needn't
  // take the lock from one that is stuck in a send.
  constexpr unsigned sends_to_look = 8;
  if (++sends_ % sends_to_look == 0) {
    const DriverAccess access(context_);
    if (event_ != nullptr && real_driver().event_query(event_) == CUDA_SUCCESS) event_ = nullptr;
    if (signal_ != 0 && has_signalled()) signal_ = 0;
    if (!is_for_work()) forget_postponed();
  }
  if (!steps_) return std::nullopt;
  if (*steps_ == steps) {
    steps_ = 0;
    return std::nullopt;
  }
  const std::size_t place = *steps_;
  steps_.reset();
  signal_ = next_signal();
  return Insertion{place, staging_->signal(staging_->pinned().owed_signal, signal_)};
}

void OwedWait::pay() noexcept {
  const DriverAccess access(context_);
  // An error here is one that the context keeps, so the program's next call gets it too.
  while (is_for_work() && (steps_ || !has_signalled()) &&
         real_driver().stream_query(stream_) == CUDA_ERROR_NOT_READY) {
    polls.fetch_add(1, std::memory_order_relaxed);
  }
  if (event_ != nullptr) real_driver().event_synchronize(event_);
  if (owes_idle_) real_driver().stream_synchronize(stream_);
  if (has_postponed_) ++payments;
  steps_.reset();
  signal_ = 0;
  event_ = nullptr;
  owes_idle_ = false;
  forget_postponed();
}

bool OwedWait::has_postponed() noexcept { return any_postponed; }
std::uint64_t OwedWait::count_payments() noexcept { return payments; }
std::uint64_t OwedWait::count_polls() noexcept { return polls.load(std::memory_order_relaxed); }

}  // namespace capgraph::detail
