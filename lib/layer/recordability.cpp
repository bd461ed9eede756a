#include "layer/recordability.hpp"

#include "common/pointers.hpp"
#include "layer/loaded_objects.hpp"
#include "layer/real_driver.hpp"

#include <algorithm>
#include <tuple>

namespace capgraph::detail {
namespace {

using In = CallRule::InCapture;

/// These libraries look for a capture, and then order their work without their own events.
bool is_from_capture_aware_library(const DriverCall& call) {
  for (const char* library : {"libcublas", "libcudnn", "libcufft", "libcusparse", "libnccl"}) {
    if (is_in_library(call.caller(), library)) return true;
  }
  return false;
}

CUDA_MEMCPY3D sides_of(const CUDA_MEMCPY2D& flat) {
  CUDA_MEMCPY3D copy{};
  std::tie(copy.dstMemoryType, copy.dstDevice, copy.dstHost) =
      std::tie(flat.dstMemoryType, flat.dstDevice, flat.dstHost);
  std::tie(copy.srcMemoryType, copy.srcDevice, copy.srcHost) =
      std::tie(flat.srcMemoryType, flat.srcDevice, flat.srcHost);
  return copy;
}

}  // namespace

void RecordabilityCheck::refuse(const char* call, const char* reason) noexcept {
  if (scope_.unrecordable_call != nullptr || this_thread.exemptions > 0) return;
  scope_.unrecordable_call = call;
  scope_.unrecordable_reason = reason;
}

void RecordabilityCheck::see(const DriverCall& call, CUstream stream) noexcept {
  if (scope_.unrecordable_call != nullptr) return;
  try {
    streams_.try_emplace(scope_.checked_stream);
    see_checked(call, stream);
  } catch (const std::bad_alloc&) {
    refuse(call.name(), "and memory ran out while it was checked.");
  }
}

void RecordabilityCheck::see_checked(const DriverCall& call, CUstream stream) {
  switch (call.rule().in_capture) {
    case In::harmless: return;
    case In::forbidden:
      if (call.rule().sends == CallRule::Sends::nothing && is_from_capture_aware_library(call)) {
        return;
      }
      return refuse(call.name(), "which can't be recorded.");
    case In::event_record: return see_record(call, stream);
    case In::event_wait: return see_wait(call, stream);
    case In::work:
    case In::allocation: break;
    case In::copy:
      see_copy(call, call.argument<CUdeviceptr>(0), call.argument<CUdeviceptr>(1));
      break;
    case In::copy_2d:
      if (const auto* const copy = call.argument<const CUDA_MEMCPY2D*>(0)) {
        see_copy(call, destination_of(sides_of(*copy)), source_of(sides_of(*copy)));
      }
      break;
    case In::copy_3d:
      if (const auto* const copy = call.argument<const CUDA_MEMCPY3D*>(0)) {
        see_copy(call, destination_of(*copy), source_of(*copy));
      }
      break;
    case In::release:
      if (const auto address = call.argument<CUdeviceptr>(0);
          address != 0 && unfreed_.erase(address) == 0) {
        refuse(call.name(), "on memory that was allocated outside it.");
      }
      break;
  }
  see_work(call, stream);
}

void RecordabilityCheck::see_work(const DriverCall& call, CUstream stream) {
  const auto member = streams_.find(stream);
  if (member == streams_.end()) {
    return refuse(call.name(),
                  "on a stream that wasn't forked from the region's, where a graph would miss it.");
  }
  ++member->second[stream];
  if (is_in_library(call.caller(), "libcurand")) {
    refuse("cuRAND's host API", "whose numbers a graph would repeat.");
  }
}

void RecordabilityCheck::see_copy(const DriverCall& call, CUdeviceptr to, CUdeviceptr from) {
  if (scope_.trusts_host_memory || !driver_is_usable()) return;
  const InsideLayer inside;
  // Managed memory counts as pageable where the call says that it is the host's.
  const auto kind = [&](CUdeviceptr address, std::string_view as_host) {
    if (address == 0) return MemoryKind::device;
    const Memory memory = memory_at(real_driver().pointer_get_attributes, address);
    return memory.managed && call.rule().name == as_host ? MemoryKind::pageable : memory.kind;
  };
  if (touches_host_at_once(kind(to, "cuMemcpyDtoHAsync"), kind(from, "cuMemcpyHtoDAsync"))) {
    refuse(call.name(),
           "on pageable memory, which a graph would touch only after the body has ended.");
  }
}

void RecordabilityCheck::see_record(const DriverCall& call, CUstream stream) {
  auto* const event = call.argument<CUevent>(0);
  const bool is_own = this_thread.exemptions > 0 || is_from_capture_aware_library(call);
  if (const auto member = streams_.find(stream); member != streams_.end()) {
    events_[event] = {member->second, !is_own};
  } else if (!is_own) {
    refuse(call.name(),
           "on a stream that wasn't forked from the region's, where a graph would miss it.");
  }
}

void RecordabilityCheck::see_wait(const DriverCall& call, CUstream stream) {
  const auto event = events_.find(call.argument<CUevent>(1));
  if (event == events_.end()) {
    if (!is_from_capture_aware_library(call)) {
      refuse(call.name(), "for an event from outside it, which can't be recorded.");
    }
    return;
  }
  if (stream == CU_STREAM_LEGACY && stream != scope_.checked_stream) {
    return refuse(call.name(), "on the legacy stream, which a recording can't fork to.");
  }
  event->second.needed_outside = false;
  Position& position = streams_[stream];
  // The wait counts as work, since it orders whatever the stream is given after the body.
  if (this_thread.exemptions == 0 && !is_from_capture_aware_library(call)) ++position[stream];
  for (const auto& [other, count] : event->second.position) {
    position[other] = std::max(position[other], count);
  }
}

void RecordabilityCheck::finish() noexcept {
  if (!unfreed_.empty()) refuse("cudaMallocAsync", "for memory that outlives it.");
  for (const auto& event : events_) {
    if (event.second.needed_outside) {
      refuse("cudaEventRecord",
             "whose event couldn't be used outside a recording. Use capgraph::record_event.");
    }
  }
  const auto origin = streams_.find(scope_.checked_stream);
  for (const auto& [stream, position] : streams_) {
    const auto own = position.find(stream);
    if (own == position.end()) continue;
    const auto joined = origin->second.find(stream);
    if (joined == origin->second.end() || joined->second < own->second) {
      refuse("cudaStreamWaitEvent", "to fork a stream that it never joined.");
    }
  }
}

}  // namespace capgraph::detail
