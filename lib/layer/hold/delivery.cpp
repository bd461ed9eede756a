#include "layer/hold/delivery.hpp"

#include "layer/send/streams.hpp"

#include <utility>

namespace capgraph::detail {

StreamState* Delivery::prepare(CUstream stream, CUcontext context) noexcept {
  rejoin();
  if (!stream_ || stream_->is_closed() || !stream_->is(stream, context)) {
    finish_handover();  // It may still need the old stream.
    try {
      stream_ = find_stream(stream, context);
    } catch (const std::bad_alloc&) {
      return nullptr;
    }
  }
  return stream_ && stream_->prepare_to_hold() ? stream_.get() : nullptr;
}

void Delivery::send(Segment& segment, Record record, bool on_own_thread) noexcept {
  finish_handover();
  if (!segment.empty()) {
    error_.note(stream_->send(segment.steps(), on_own_thread, memory_limit(), record));
    if (record.overdue) record.spared = record.sending();
    segment.clear();
    must_rejoin_ = !on_own_thread && stream_->handle == CU_STREAM_PER_THREAD;
  }
  if (record.steps > 0 || record.cause != nullptr) note(record);
}

bool Delivery::hand_over(Segment& segment, const Record& record) noexcept {
  finish_handover();
  // Another thread can't name a per-thread stream, and a substitute would cost what is saved.
  if (stream_->handle == CU_STREAM_PER_THREAD || !policy_.should_hand_over(record.gathering)) {
    return false;
  }
  if (!has_sender()) {
    policy_.rest();
    return false;
  }
  Stopwatch watch;
  handover_.begin(segment, *stream_, record);
  post_to_sender(handover_);
  policy_.note_gain(-watch.lap());
  return true;
}

void Delivery::finish_handover() noexcept {
  if (!handover_.is_open()) return;
  const Record record = handover_.finish();
  policy_.note_gain(record.spared);
  note(record);
}

void Delivery::note(const Record& record) noexcept {
  scopes_.add(record);
  enforce_memory_limit();
}

void Delivery::rejoin() noexcept {
  if (std::exchange(must_rejoin_, false)) error_.note(stream_->rejoin());
}

void Delivery::reset() noexcept {
  stream_.reset();
  error_.take();
  forget_habits();
}

}  // namespace capgraph::detail
