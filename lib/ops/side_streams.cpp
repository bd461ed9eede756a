#include "ops/side_streams.hpp"

#include "cuda/layer_link.hpp"
#include "cuda/per_context.hpp"
#include "ops/stream_attributes.hpp"

#include <atomic>
#include <deque>
#include <thread>

namespace capgraph::detail {
namespace {

// Past this many, waiting behind another parent's work is better than yet another stream.
constexpr std::size_t full_pool = 256;

}  // namespace

/// A stream that has joined a capture stays in it until that capture ends. Meanwhile no other
/// thread may so much as ask about the stream: that crashes the driver if the capture is ending.
struct SideStreams::Membership {
  cuuint64_t capture;
  std::optional<std::weak_ptr<const void>> lifetime;  ///< Unknown for other code's capture.
  CUstream parent;
  std::thread::id thread = std::this_thread::get_id();

  /// For a caller that is about to fork from `stream`, which isn't in this capture.
  [[nodiscard]] bool is_over(CUstream stream) const {
    if (lifetime) return lifetime->expired();
    return stream == parent &&
           (stream != CU_STREAM_PER_THREAD || thread == std::this_thread::get_id());
  }
};

struct SideStreams::Side {
  Side(CUstream new_stream, CUevent new_event) : stream(new_stream), event(new_event) {}
  CUstream stream;
  CUevent event;
  CUstream last_parent = nullptr;
  std::optional<Membership> membership;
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
  if (side.membership && point_.active() && side.membership->capture == point_.id) {
    // It forgets its last branch, which the new one must not wait for.
    return driver().update_capture_dependencies(side.stream, nullptr, nullptr, 0,
                                                CU_STREAM_SET_CAPTURE_DEPENDENCIES) == CUDA_SUCCESS;
  }
  if (side.membership && !side.membership->is_over(parent_)) return false;
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  if (driver().is_capturing(side.stream, &status) != CUDA_SUCCESS ||
      status != CU_STREAM_CAPTURE_STATUS_NONE) {
    return false;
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
  if (!point_.active()) {
    side.last_parent = parent_;
    side.membership.reset();
  } else if (!side.membership || side.membership->capture != point_.id) {
    side.membership = {point_.id, std::nullopt, parent_};
    if (OpenCapture* const own = OpenCapture::of(point_.graph)) {
      side.membership->lifetime = own->lifetime();
    }
  }
  inherit_attributes(side.stream, parent_, place_);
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
