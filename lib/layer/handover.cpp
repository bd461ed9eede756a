#include "layer/handover.hpp"

#include "layer/streams.hpp"

#include <utility>

namespace capgraph::detail {

using Clock = std::chrono::steady_clock;

void Handover::begin(Tape& tape, std::size_t form, StreamState& stream) noexcept {
  std::swap(tape_, tape);
  tape.clear();
  form_ = form;
  stream_ = &stream;
  stage_.store(Stage::waiting, std::memory_order_release);
}

void Handover::send() noexcept {
  if (stage_ == Stage::sent) return;
  const std::lock_guard lock(mutex_);
  if (stage_ != Stage::waiting) return;
  stage_ = Stage::sending;
  const Clock::time_point start = Clock::now();
  result_ = stream_->send(tape_, form_, false, memory_limit());
  error_.note(result_.status);
  sending_time_ = Clock::now() - start;
  stage_ = Stage::sent;
}

Handover::Sent Handover::finish() noexcept {
  Clock::duration waited{};
  if (stage_ != Stage::sent) {
    const Clock::time_point start = Clock::now();
    // The rest of a send usually takes less time than falling asleep and waking.
    while (is_being_sent() && Clock::now() - start < std::chrono::microseconds(100)) {
    }
    send();
    waited = Clock::now() - start;
  }
  stream_ = nullptr;
  return {result_, sending_time_ - waited};
}

}  // namespace capgraph::detail
