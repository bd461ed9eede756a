#include "capture/open_capture.hpp"

#include "cuda/error_watch.hpp"

namespace capgraph::detail {
namespace {

thread_local OpenCapture* innermost = nullptr;

}  // namespace

OpenCapture::OpenCapture(CUstream stream, const Context& context, CUstreamCaptureMode mode,
                         CaptureRole role, Place place, OwnedGraph graph)
    : stream_(stream), context_(context), role_(role) {
  capture_guard_.acquire();
  check(graph ? driver().begin_capture_to_graph(stream, graph.get(), nullptr, nullptr, 0, mode)
              : driver().begin_capture(stream, mode),
        "cudaStreamBeginCapture", place);
  graph.release();
  outer_ = std::exchange(innermost, this);
}

OpenCapture::~OpenCapture() {
  OwnedGraph dropped;
  if (open_) end(dropped);
}

CUresult OpenCapture::end(OwnedGraph& graph) noexcept {
  open_ = false;
  innermost = outer_;
  const ExpectedErrors expected;
  CUgraph handle = nullptr;
  const CUresult status = driver().end_capture(stream_, &handle);
  if (status == CUDA_SUCCESS) graph = OwnedGraph(handle, context_);
  lifetime_.reset();
  return status;
}

std::weak_ptr<const void> OpenCapture::lifetime() {
  if (!lifetime_) lifetime_ = std::make_shared<char>();
  return lifetime_;
}

bool OpenCapture::any() noexcept { return innermost != nullptr; }

OpenCapture* OpenCapture::of(CUgraph graph) noexcept {
  for (OpenCapture* capture = innermost; capture != nullptr; capture = capture->outer_) {
    if (capture->graph() == graph) return capture;
  }
  return nullptr;
}

OpenCapture* OpenCapture::of_region() noexcept {
  OpenCapture* capture = innermost;
  while (capture != nullptr && capture->role_ != CaptureRole::region) capture = capture->outer_;
  return capture;
}

std::vector<CUgraph> OpenCapture::graphs() {
  std::vector<CUgraph> all;
  for (const OpenCapture* capture = innermost; capture != nullptr; capture = capture->outer_) {
    if (CUgraph graph = capture->graph()) all.push_back(graph);
  }
  return all;
}

void OpenCapture::object(const Failure& failure) {
  for (OpenCapture* capture = innermost; capture != nullptr; capture = capture->outer_) {
    if (!capture->objection) capture->objection = failure;
  }
}

bool OpenCapture::refuses(CUstream stream) noexcept {
  if (of_region() == nullptr) return false;
  for (const OpenCapture* capture = innermost; capture != nullptr; capture = capture->outer_) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    if (capture->stream_ != stream &&
        driver().is_capturing(capture->stream_, &status) == CUDA_SUCCESS &&
        status == CU_STREAM_CAPTURE_STATUS_INVALIDATED) {
      return true;
    }
  }
  return false;
}

void OpenCapture::refuse(cudaError_t code, const std::string& reason, Place place) {
  object({code, reason});
  throw Error(code, reason, place);
}

CUgraph OpenCapture::graph() const noexcept {
  CUstreamCaptureStatus status{};
  CUgraph graph = nullptr;
  driver().capture_info(stream_, &status, nullptr, &graph, nullptr, nullptr, nullptr);
  return graph;
}

CapturePoint CapturePoint::of(CUstream stream, Place place) {
  CapturePoint point;
  const CUresult status = query_capture(stream, point.status, place);
  if (status == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) {
    OpenCapture::refuse(to_runtime(status),
                        "the legacy stream can't be used while a blocking stream is "
                        "captured. Give that work the body's stream.",
                        place);
  }
  check(status, "cudaStreamIsCapturing", place);
  if (point.status == CU_STREAM_CAPTURE_STATUS_NONE) return point;

  const CUgraphNode* nodes = nullptr;
  const CUgraphEdgeData* data = nullptr;
  std::size_t count = 0;
  check(
      driver().capture_info(stream, &point.status, &point.id, &point.graph, &nodes, &data, &count),
      "cudaStreamGetCaptureInfo", place);
  if (point.status == CU_STREAM_CAPTURE_STATUS_INVALIDATED) {
    call_failed(cudaErrorStreamCaptureInvalidated, "adding to the capture", place);
  }
  point.tail.nodes.assign(nodes, nodes + count);
  return point;
}

void set_capture_tail(CUstream stream, CUgraphNode node, Place place) {
  check(driver().update_capture_dependencies(stream, &node, nullptr, 1,
                                             CU_STREAM_SET_CAPTURE_DEPENDENCIES),
        "cudaStreamUpdateCaptureDependencies", place);
}

CUgraphNode append_empty_node(CUstream capturing, Place place) {
  const CapturePoint point = CapturePoint::of(capturing, place);
  CUgraphNodeParams params = blank_params(CU_GRAPH_NODE_TYPE_EMPTY);
  CUgraphNode node = add_node(point.graph, point.tail, params, place);
  set_capture_tail(capturing, node, place);
  return node;
}

CUresult query_capture(CUstream stream, CUstreamCaptureStatus& status, Place place) {
  const Driver& cuda = load_driver(place);
  const ExpectedErrors expected;
  const CUresult result = cuda.is_capturing(stream, &status);
  if (result != CUDA_ERROR_INVALID_CONTEXT && result != CUDA_ERROR_CONTEXT_IS_DESTROYED &&
      result != CUDA_ERROR_NOT_INITIALIZED) {
    return result;
  }
  Context::current(place);
  return cuda.is_capturing(stream, &status);
}

}  // namespace capgraph::detail
