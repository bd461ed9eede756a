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
  const Record::Duration start = read_clock();
  record_.gathering += start - std::exchange(record_.ended, start);
  error_.note(stream_->send(segment_.steps(), false, memory_limit(), record_));
  stage_ = Stage::sent;
}

Record Handover::finish() noexcept {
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
  record_.spared = record_.sending() - waited;
  return record_;
}

}  // namespace capgraph::detail
