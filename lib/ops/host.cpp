#include <capgraph/host.hpp>

#include "capture/open_capture.hpp"
#include "cuda/layer_link.hpp"
#include "cuda/lifetime.hpp"
#include "ops/host_calls.hpp"

namespace capgraph {
namespace detail {
void enqueue_host_call(const StreamRef& stream, HostCall& call, std::shared_ptr<const void> owner) {
  const Place place = stream.place();
  if (const CapturePoint point = CapturePoint::of(stream.get(), place); point.active()) {
    hold_in_graph(point.graph, std::move(owner), place);
    check(driver().launch_host_func(stream.get(), HostCall::run, &call), "cudaLaunchHostFunc",
          place);
  } else {
    hold_in_stream(stream.get(), std::move(owner), place, &call);
  }
}

void on_host(const StreamRef& stream, const std::shared_ptr<HostCall>& call) {
  enqueue_host_call(stream, *call,
                    released_elsewhere(call, Context::of(stream.get(), stream.place())));
}

}  // namespace detail

using detail::CapturePoint;
using detail::Context;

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
