#include <capgraph/capture.hpp>

#include "capture/insertion.hpp"
#include "capture/open_capture.hpp"
#include "capture/recording.hpp"
#include "graph/graph_state.hpp"

#include <unordered_set>

namespace capgraph {
namespace detail {
namespace {

CUstreamCaptureStatus state_of(StreamRef stream) {
  CUstreamCaptureStatus state = CU_STREAM_CAPTURE_STATUS_NONE;
  const CUresult status = query_capture(stream.get(), state, stream.place());
  // The legacy stream answers so while a blocking stream is captured. It isn't captured itself.
  if (status == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) return CU_STREAM_CAPTURE_STATUS_NONE;
  check(status, "cudaStreamIsCapturing", stream.place());
  return state;
}

void require_capturable(StreamRef stream) {
  const Place place = stream.place();
  if (is_capturing(stream)) {
    OpenCapture::refuse(
        cudaErrorIllegalState,
        "cudaStreamBeginCapture: the stream is already capturing. Call the body directly, "
        "or capture on another stream.",
        place);
  }
  if (stream.get() == cudaStreamLegacy) {
    throw Error(cudaErrorStreamCaptureUnsupported,
                "cudaStreamBeginCapture: the legacy default stream can't be captured. Create a "
                "stream, or use cudaStreamPerThread.",
                place);
  }
}

Recording record_for_user(StreamRef stream, BodyRef body, CaptureMode mode) {
  const Place place = stream.place();
  if (mode != CaptureMode::global && mode != CaptureMode::thread_local_ &&
      mode != CaptureMode::relaxed) {
    misuse("the capture mode is none of global, thread_local_ and relaxed.", place);
  }
  require_capturable(stream);
  const bool error_was_pending = cudaPeekAtLastError() != cudaSuccess;
  Recording recording = record(stream.get(), Context::of(stream.get(), place), body,
                               static_cast<CUstreamCaptureMode>(mode), CaptureRole::user, place);
  // The caller is told of a failed capture. A failed call in a sound one stays the user's to find.
  if (!recording.graph && !error_was_pending) cudaGetLastError();
  return recording;
}

Graph to_graph(Recording& recording, Place place) {
  if (!recording.graph && recording.failure) {
    throw Error(recording.failure->code, "the capture failed: " + recording.failure->reason, place);
  }
  if (recording.thrown) std::rethrow_exception(recording.thrown);
  return GraphState::own(std::move(recording.graph), std::move(recording.bodies));
}

/// @returns whether the graph is as it was.
bool remove_all_but(const std::vector<CUgraphNode>& kept, const Destination& to) {
  const std::unordered_set<CUgraphNode> old(kept.begin(), kept.end());
  bool removed = true;
  for (CUgraphNode node : nodes_of(to.graph, to.place)) {
    if (old.count(node) != 0) continue;
    to.bodies.erase(node);
    removed &= driver().node_destroy(node) == CUDA_SUCCESS;
  }
  return removed;
}

Links copy_or_roll_back(const std::shared_ptr<const DetachedCapture>& detached,
                        const Destination& to, const Links& after) {
  const std::vector<CUgraphNode> before = nodes_of(to.graph, to.place);
  try {
    return copy_into(detached, to, after);
  } catch (const Error& error) {
    // CUDA has no call that removes a condition, and won't instantiate one that has no node.
    if (remove_all_but(before, to) && detached->placeholders.empty()) throw;
    throw Error(error.code(),
                cause_of(error) +
                    " CUDA can't take all of the new work out of the graph again, so discard it.",
                to.place);
  }
}

}  // namespace

Graph capture(StreamRef stream, BodyRef body, CaptureMode mode) {
  Recording recording = record_for_user(stream, body, mode);
  return to_graph(recording, stream.place());
}

std::optional<Graph> try_capture(StreamRef stream, BodyRef body, CaptureMode mode) {
  Recording recording = record_for_user(stream, body, mode);
  if (recording.failure && recording.failure->code == cudaErrorStreamCaptureInvalidated) {
    return std::nullopt;
  }
  return to_graph(recording, stream.place());
}

std::vector<Node> capture_into(StreamRef stream, GraphView& graph, NodeList after, BodyRef body) {
  const Place place = stream.place();
  Links links;
  const DetachedUse use = GraphState::of(graph, place).in_conditional(graph, place)
                              ? DetachedUse::conditional_body
                              : DetachedUse::existing_graph;
  GraphState::members(graph, after, links, place);
  require_capturable(stream);
  const auto detached =
      record_detached(stream.get(), Context::of(stream.get(), place), body, use, place);

  // Again, since the body may have edited the graph.
  GraphState& state = GraphState::of(graph, place);
  GraphState::members(graph, after, links, place);
  const ContextScope scope(state.context());
  const Destination to{graph.get(), state.outermost(), state.bodies, state.context(), place};
  std::vector<Node> tail;
  for (CUgraphNode node : copy_or_roll_back(detached, to, links).nodes) {
    tail.push_back(state.known(graph, node));
  }
  return tail;
}

}  // namespace detail

CaptureStatus capture_status(StreamRef stream) {
  CUstreamCaptureStatus state = detail::state_of(stream);
  cuuint64_t id = 0;
  if (state == CU_STREAM_CAPTURE_STATUS_ACTIVE) {
    detail::check(detail::driver().capture_info(stream.get(), &state, &id, nullptr, nullptr,
                                                nullptr, nullptr),
                  "cudaStreamGetCaptureInfo", stream.place());
  }
  return {static_cast<CaptureState>(state), id};
}

bool is_capturing(StreamRef stream) {
  return detail::state_of(stream) != CU_STREAM_CAPTURE_STATUS_NONE;
}

}  // namespace capgraph
