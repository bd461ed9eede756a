#include "layer/hold/handover.hpp"

#include "layer/send/streams.hpp"

#include <utility>

namespace capgraph::detail {

using Clock = std::chrono::steady_clock;

void Handover::begin(Segment& segment, StreamState& stream, const Record& record) noexcept {
  std::swap(segment_, segment);
  segment.clear();
  record_ = record;
  stream_ = &stream;
  stage_.store(Stage::waiting, std::memory_order_release);
}

void Handover::send() noexcept {
  if (stage_ == Stage::sent) return;
  const std::lock_guard lock(mutex_);
  if (stage_ != Stage::waiting) return;
  stage_ = Stage::sending;
  error_.note(stream_->send(segment_.tape(), segment_.form(), false, memory_limit(), record_));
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
  return {record_, record_.sending() - waited};
}

}  // namespace capgraph::detail
