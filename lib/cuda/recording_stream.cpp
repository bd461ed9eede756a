#include "cuda/recording_stream.hpp"

#include "cuda/check.hpp"
#include "cuda/per_context.hpp"

#include <atomic>
#include <deque>

namespace capgraph::detail {

struct RecordingStream::Slot {
  Slot(CUstream handle, Kind of_kind) : stream(handle), kind(of_kind) {}
  CUstream stream;
  Kind kind;
  std::atomic<bool> borrowed{true};
};

struct RecordingStream::Pool {
  std::mutex mutex;
  std::deque<Slot> slots;
};

RecordingStream::RecordingStream(const Context& context, Kind kind, Place place) {
  Pool& pool = per_context<Pool>(context);
  const std::lock_guard lock(pool.mutex);
  for (Slot& slot : pool.slots) {
    if (slot.kind == kind && !slot.borrowed.exchange(true)) {
      slot_ = &slot;
      return;
    }
  }
  const ContextScope scope(context);
  CUstream stream = nullptr;
  check(driver().stream_create(&stream,
                               kind == Kind::blocking ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING),
        "cudaStreamCreate", place);
  slot_ = &pool.slots.emplace_back(stream, kind);
}

RecordingStream::~RecordingStream() { slot_->borrowed = false; }

CUstream RecordingStream::get() const noexcept { return slot_->stream; }

}  // namespace capgraph::detail
