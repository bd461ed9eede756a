#include <capgraph/host.hpp>

#include "base/text.hpp"
#include "capture/open_capture.hpp"
#include "cuda/block_pool.hpp"
#include "cuda/layer_link.hpp"
#include "cuda/lifetime.hpp"
#include "cuda/memory.hpp"
#include "ops/issue.hpp"

#include <cstring>

namespace capgraph {
namespace detail {
namespace {

/// @param owner keeps `call` alive.
void enqueue(const StreamRef& stream, HostCall& call, std::shared_ptr<const void> owner) {
  const Place place = stream.place();
  if (const CapturePoint point = CapturePoint::of(stream.get(), place); point.active()) {
    hold_in_graph(point.graph, std::move(owner), place);
    check(driver().launch_host_func(stream.get(), HostCall::run, &call), "cudaLaunchHostFunc",
          place);
  } else {
    hold_in_stream(stream.get(), std::move(owner), place, &call);
  }
}

void check_ends(const char* function, const void* device, const void* host, Place place) {
  if (device == nullptr || host == nullptr) {
    misuse(text("{} was given a null pointer.", function), place);
  }
  load_driver(place);
  if (const Memory memory = Memory::at(to_address(host));
      memory.kind == MemoryKind::device && !memory.managed) {
    misuse(text("{}'s host pointer is device memory. The destination comes first.", function),
           place);
  }
}

}  // namespace

void on_host(const StreamRef& stream, const std::shared_ptr<HostCall>& call) {
  enqueue(stream, *call, released_elsewhere(call, Context::of(stream.get(), stream.place())));
}

}  // namespace detail

using detail::BlockPool;
using detail::CapturePoint;
using detail::Context;
using detail::to_address;

void upload(StreamRef stream, void* device, const void* host, std::size_t bytes) {
  if (bytes == 0) return;
  const Place place = stream.place();
  detail::check_ends("upload", device, host, place);
  const CapturePoint point = CapturePoint::of(stream.get(), place);
  const detail::EagerOnlyCalls own;
  BlockPool& pool = BlockPool::of(Context::of(stream.get(), place), BlockPool::Kind::pinned);
  const BlockPool::Block staging = pool.take(bytes, place);
  std::memcpy(staging.get(), host, bytes);

  if (point.active()) detail::hold_in_graph(point.graph, staging, place);
  detail::issue_copy(stream.get(), to_address(device), to_address(staging.get()), bytes, place);
  if (!point.active()) pool.hold_in_stream(stream.get(), staging, place);
}

void download(StreamRef stream, void* host, const void* device, std::size_t bytes) {
  if (bytes == 0) return;
  const Place place = stream.place();
  detail::check_ends("download", device, host, place);
  const detail::EagerOnlyCalls own;
  const BlockPool::Block staging =
      BlockPool::of(Context::of(stream.get(), place), BlockPool::Kind::pinned).take(bytes, place);
  const auto deliver =
      detail::HostCall::make([=] { std::memcpy(host, staging.get(), bytes); }, place);
  deliver->target = host;
  detail::issue_copy(stream.get(), to_address(staging.get()), to_address(device), bytes, place);
  detail::enqueue(stream, *deliver, deliver);
}

void record_event(StreamRef stream, cudaEvent_t event) {
  if (event == nullptr) detail::misuse("the event is null.", stream.place());
  const CapturePoint point = CapturePoint::of(stream.get(), stream.place());
  const detail::EagerOnlyCalls own;
  const auto record = [&](CUevent_record_flags flags) {
    detail::check(detail::driver().event_record(event, stream.get(), flags), "cudaEventRecord",
                  stream.place());
  };
  if (!point.active()) return record(CU_EVENT_RECORD_DEFAULT);
  record(CU_EVENT_RECORD_EXTERNAL);
  // With only that node, a stream that the body makes wait for the event would run at once. A plain
  // record makes it a fork, but leaves the event unusable outside until the node is launched, which
  // only a region is sure to do.
  const detail::OpenCapture* const region = detail::OpenCapture::of_region();
  if (region != nullptr && region->graph() == point.graph) record(CU_EVENT_RECORD_DEFAULT);
}

void keep_alive(StreamRef stream, std::shared_ptr<const void> resource) {
  if (resource.use_count() == 0) return;
  const Place place = stream.place();
  const CapturePoint point = CapturePoint::of(stream.get(), place);
  auto holder = detail::released_elsewhere(std::move(resource), Context::of(stream.get(), place));
  if (!point.active()) return detail::hold_in_stream(stream.get(), std::move(holder), place);
  // A region doesn't launch a graph without nodes, so such a graph would hold nothing for long.
  if (point.tail.nodes.empty()) detail::append_empty_node(stream.get(), place);
  detail::hold_in_graph(point.graph, std::move(holder), place);
}

}  // namespace capgraph
