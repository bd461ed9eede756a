#include "ops/side_streams.hpp"

#include "cuda/layer_link.hpp"
#include "cuda/per_context.hpp"
#include "ops/stream_attributes.hpp"

#include <atomic>
#include <deque>

namespace capgraph::detail {
namespace {

// Past this many, waiting behind another parent's work is better than yet another stream.
constexpr std::size_t full_pool = 256;

}  // namespace

struct SideStreams::Side {
  Side(CUstream new_stream, CUevent new_event) : stream(new_stream), event(new_event) {}
  CUstream stream;
  CUevent event;
  CUstream last_parent = nullptr;
  std::atomic<bool> borrowed{false};
};

struct SideStreams::Pool {
  std::mutex mutex;
  std::deque<Side> sides;
};

SideStreams::SideStreams(CUstream parent, Place place)
    : parent_(parent),
      place_(place),
      context_(Context::of(parent, place)),
      point_(CapturePoint::of(parent, place)) {}

SideStreams::~SideStreams() { join_all(); }

bool SideStreams::suits(const Side& side, bool pool_is_full) const {
  // A stream that has joined a capture stays in it until that capture ends.
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  cuuint64_t id = 0;
  if (driver().capture_info(side.stream, &status, &id, nullptr, nullptr, nullptr, nullptr) !=
      CUDA_SUCCESS) {
    return false;
  }
  if (status == CU_STREAM_CAPTURE_STATUS_INVALIDATED) return false;
  if (status == CU_STREAM_CAPTURE_STATUS_ACTIVE) {
    // It forgets its last branch, which the new one must not wait for.
    return point_.active() && id == point_.id &&
           driver().update_capture_dependencies(side.stream, nullptr, nullptr, 0,
                                                CU_STREAM_SET_CAPTURE_DEPENDENCIES) == CUDA_SUCCESS;
  }
  if (point_.active() || side.last_parent == parent_ || pool_is_full) return true;
  const RelaxedScope relaxed;
  return driver().stream_query(side.stream) == CUDA_SUCCESS;
}

SideStreams::Side& SideStreams::borrow() {
  const EagerOnlyCalls own;
  Pool& pool = per_context<Pool>(context_);
  const std::lock_guard lock(pool.mutex);
  for (Side& side : pool.sides) {
    if (side.borrowed || !suits(side, pool.sides.size() >= full_pool)) continue;
    side.borrowed = true;
    return side;
  }
  const ContextScope scope(context_);
  CUevent handle = nullptr;
  check(driver().event_create(&handle, CU_EVENT_DISABLE_TIMING), "cudaEventCreate", place_);
  OwnedEvent event(handle, context_);
  CUstream stream = nullptr;
  check(driver().stream_create(&stream, CU_STREAM_NON_BLOCKING), "cudaStreamCreate", place_);
  Side& side = pool.sides.emplace_back(stream, event.release());
  side.borrowed = true;
  return side;
}

CUstream SideStreams::fork() {
  sides_.reserve(sides_.size() + 1);
  Side& side = borrow();
  sides_.push_back(&side);
  if (!point_.active()) side.last_parent = parent_;
  check(driver().event_record(side.event, parent_, 0), "cudaEventRecord", place_);
  check(driver().stream_wait_event(side.stream, side.event, 0), "cudaStreamWaitEvent", place_);
  return side.stream;
}

void SideStreams::join() { check(join_all(), "joining the branches", place_); }

CUresult SideStreams::join_all() noexcept {
  CUresult first_error = CUDA_SUCCESS;
  for (Side* side : sides_) {
    CUresult status = driver().event_record(side->event, side->stream, 0);
    if (status == CUDA_SUCCESS) status = driver().stream_wait_event(parent_, side->event, 0);
    if (first_error == CUDA_SUCCESS) first_error = status;
    side->borrowed = false;
  }
  sides_.clear();
  return first_error;
}

}  // namespace capgraph::detail
