#pragma once

#include <capgraph/detail/body_ref.hpp>
#include <capgraph/graph.hpp>
#include <capgraph/stream_ref.hpp>

#include <cstdint>
#include <optional>

namespace capgraph {

/// Whose unsafe calls (`cudaMalloc`, for one) fail while a capture is open: every thread's, this
/// thread's, or nobody's.
enum class CaptureMode {
  global = cudaStreamCaptureModeGlobal,
  thread_local_ = cudaStreamCaptureModeThreadLocal,  // NOLINT(readability-identifier-naming)
  relaxed = cudaStreamCaptureModeRelaxed,
};

enum class CaptureState {
  none = cudaStreamCaptureStatusNone,
  active = cudaStreamCaptureStatusActive,
  invalidated = cudaStreamCaptureStatusInvalidated,
};

struct CaptureStatus {
  CaptureState state = CaptureState::none;
  std::uint64_t id = 0;  ///< Unique in the process; 0 unless the state is `active`.
};

[[nodiscard]] CaptureStatus capture_status(StreamRef stream);

/// True also for a capture that is invalidated and not yet ended.
[[nodiscard]] bool is_capturing(StreamRef stream);

namespace detail {
Graph capture(StreamRef stream, BodyRef body, CaptureMode mode);
std::optional<Graph> try_capture(StreamRef stream, BodyRef body, CaptureMode mode);
std::vector<Node> capture_into(StreamRef stream, GraphView& graph, NodeList after, BodyRef body);
}  // namespace detail

/// Records what `body` enqueues on `stream`, without running it. `body` is `void()` or
/// `void(cudaStream_t)`.
///
/// The stream leaves capture even if `body` throws.
/// @throws Error if the body did something that capture forbids, even if it threw because of that.
template <class Body>
[[nodiscard]] Graph capture(StreamRef stream, Body&& body,
                            CaptureMode mode = CaptureMode::thread_local_) {
  return detail::capture(stream, detail::BodyRef(body), mode);
}

/// Like `capture`, but empty if the capture was invalidated. An exception that the body threw in
/// such a capture is dropped.
template <class Body>
[[nodiscard]] std::optional<Graph> try_capture(StreamRef stream, Body&& body,
                                               CaptureMode mode = CaptureMode::thread_local_) {
  return detail::try_capture(stream, detail::BodyRef(body), mode);
}

/// Adds what `body` enqueues to an existing graph, after the given nodes.
/// @returns the new nodes that nothing follows; `after`, if the body enqueued nothing.
/// @throws Error, with the graph unchanged, if the capture fails or allocates. If CUDA fails
///   while the nodes are added and won't remove them again, the message says so.
template <class Body>
std::vector<Node> capture_into(StreamRef stream, GraphView graph, NodeList after, Body&& body) {
  return detail::capture_into(stream, graph, after, detail::BodyRef(body));
}

}  // namespace capgraph
