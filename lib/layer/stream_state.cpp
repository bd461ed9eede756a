#include "layer/stream_state.hpp"

#include "base/hash.hpp"

namespace capgraph::detail {
namespace {

void keep_first(CUresult& first, CUresult status) {
  if (first == CUDA_SUCCESS) first = status;
}

}  // namespace

bool StreamState::mark(CUstream stream) noexcept {
  if (marker_ == nullptr) {
    CUevent event = nullptr;
    if (driver().event_create(&event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS) return false;
    marker_ = event;
  }
  return driver().event_record(marker_, stream, 0) == CUDA_SUCCESS;
}

bool StreamState::prepare_to_hold() noexcept {
  if (handle != CU_STREAM_PER_THREAD) return true;
  const std::lock_guard lock(mutex_);
  if (released_) return false;
  const DriverAccess access(context);
  if (substitute_ == nullptr) {
    // Blocking like the stream that it stands for, so that the legacy stream waits for it.
    CUstream stream = nullptr;
    if (driver().stream_create(&stream, CU_STREAM_DEFAULT) != CUDA_SUCCESS) return false;
    substitute_ = stream;
  }
  return mark(handle);
}

SendResult StreamState::send(Tape& tape, std::size_t form, bool on_own_thread,
                             std::size_t memory_limit) noexcept {
  const std::lock_guard lock(mutex_);
  const DriverAccess access(context);
  const bool substituted = handle == CU_STREAM_PER_THREAD && !on_own_thread;
  CUstream stream = substituted ? substitute_ : handle;
  SendResult result;
  if (substituted) {
    result.status = released_ ? CUDA_ERROR_CONTEXT_IS_DESTROYED
                              : driver().stream_wait_event(stream, marker_, 0);
    if (result.status != CUDA_SUCCESS) return result;
  }

  // Changing a stream's attributes sends what it holds, so these are what the launches had.
  AttributeList inherited;
  if (!is_closed() && read_stream_attributes(stream, inherited) == CUDA_SUCCESS) {
    form = mix_bytes(form, inherited.begin(), inherited.count * sizeof(CUlaunchAttribute));
    // A graph of one kernel beats a plain launch, but not if it must be patched to another kernel.
    if (tape.steps().size() == 1) {
      form = mix(form, reinterpret_cast<std::uintptr_t>(tape.steps()[0].launch.kernel.handle));
    }
    try {
      result = cache_.launch({tape, form, context, inherited, stream, memory_limit});
    } catch (const std::bad_alloc&) {
      cache_ = {};  // One may be half patched.
    }
  }
  if (!result.in_graph) {
    for (const Tape::Step& step : tape.steps()) {
      keep_first(result.status, tape.issue(step, stream, watched_functions));
    }
  }
  return result;
}

CUresult StreamState::rejoin() noexcept {
  const std::lock_guard lock(mutex_);
  if (released_) return CUDA_SUCCESS;
  const DriverAccess access(context);
  if (mark(substitute_) && driver().stream_wait_event(handle, marker_, 0) == CUDA_SUCCESS) {
    return CUDA_SUCCESS;
  }
  return driver().stream_synchronize(substitute_);
}

bool StreamState::prepare_for_heir() noexcept {
  const std::lock_guard lock(mutex_);
  if (released_ || !cache_.oldest_use()) return false;
  const DriverAccess access(context);
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  return driver().is_capturing(handle, &capture) == CUDA_SUCCESS &&
         capture == CU_STREAM_CAPTURE_STATUS_NONE && mark(handle);
}

bool StreamState::inherit_from(StreamState& closed) noexcept {
  if (closed.context != context) return false;
  bool taken = false;
  // No other thread knows this stream yet, so it needs no lock.
  closed.with_cache([&](SegmentCache& cache) {
    taken = driver().event_query(closed.marker_) == CUDA_SUCCESS;
    if (taken) std::swap(cache_, cache);
  });
  cache_.refill_budget();
  return taken;
}

void StreamState::release() noexcept {
  closed_ = true;
  with_cache([&](SegmentCache& cache) {
    cache = {};
    if (substitute_ != nullptr) {
      // The owner may not have rejoined yet, and now can't.
      driver().stream_synchronize(substitute_);
      layer_driver().stream_destroy(substitute_);
    }
    if (marker_ != nullptr) driver().event_destroy(marker_);
    released_ = true;
  });
}

}  // namespace capgraph::detail
