#include "layer/hold/recordability.hpp"

#include "common/pointers.hpp"
#include "layer/driver/loaded_objects.hpp"
#include "layer/driver/real_driver.hpp"

#include <algorithm>

namespace capgraph::detail {
namespace {

/// These libraries look for a capture, and then order their work without their own events.
bool is_from_capture_aware_library(const DriverCall& call) {
  for (const char* library : {"libcublas", "libcudnn", "libcufft", "libcusparse", "libnccl"}) {
    if (is_in_library(call.caller(), library)) return true;
  }
  return false;
}

}  // namespace

void RecordabilityCheck::refuse(const char* call, const char* reason) noexcept {
  if (scope_.unrecordable_call != nullptr || this_thread.exemptions > 0) return;
  scope_.unrecordable_call = call;
  scope_.unrecordable_reason = reason;
}

void RecordabilityCheck::see_forbidden(const DriverCall& call) noexcept {
  if (call.rule().sends == CallRule::Sends::nothing && is_from_capture_aware_library(call)) return;
  refuse(call.name(), "which can't be recorded.");
}

void RecordabilityCheck::see_free(const DriverCall& call, CUdeviceptr address) {
  if (address != 0 && unfreed_.erase(address) == 0) {
    refuse(call.name(), "on memory that was allocated outside it.");
  }
  see_work(call, call.stream());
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

void RecordabilityCheck::see_copy(const DriverCall& call, Operand to, Operand from) {
  // Managed memory counts as pageable where the call says that it is the host's.
  const auto kind = [&](Operand side) {
    if (side.address == 0) return MemoryKind::device;
    const InsideLayer inside;
    const Memory memory = memory_at(real_driver().pointer_get_attributes, side.address);
    return memory.managed && side.as_host ? MemoryKind::pageable : memory.kind;
  };
  if (!scope_.trusts_host_memory && driver_is_usable() &&
      touches_host_at_once(kind(to), kind(from))) {
    refuse(call.name(),
           "on pageable memory, which a graph would touch only after the body has ended.");
  }
  see_work(call, call.stream());
}

void RecordabilityCheck::see_record(const DriverCall& call, CUevent event) {
  const bool is_own = this_thread.exemptions > 0 || is_from_capture_aware_library(call);
  if (const auto member = streams_.find(call.stream()); member != streams_.end()) {
    events_[event] = {member->second, !is_own};
  } else if (!is_own) {
    refuse(call.name(),
           "on a stream that wasn't forked from the region's, where a graph would miss it.");
  }
}

void RecordabilityCheck::see_wait(const DriverCall& call, CUevent awaited) {
  CUstream stream = call.stream();
  const auto event = events_.find(awaited);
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
