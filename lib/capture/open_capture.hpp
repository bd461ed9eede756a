#pragma once

#include "capture/capture_guard.hpp"
#include "capture/detached_capture.hpp"
#include "capture/failure.hpp"

namespace capgraph::detail {

/// Holds a stream in capture, and ends the capture whatever happens.
class OpenCapture {
 public:
  /// Records into `graph`, or a new one if that is empty. The driver destroys the graph of a
  /// capture that fails, even one that it was lent, so the capture takes ownership.
  OpenCapture(CUstream stream, const Context& context, CUstreamCaptureMode mode, Place place,
              OwnedGraph graph = {});
  OpenCapture(const OpenCapture&) = delete;
  OpenCapture& operator=(const OpenCapture&) = delete;
  ~OpenCapture();

  /// Gives the graph to `graph`, if there is one.
  CUresult end(OwnedGraph& graph) noexcept;

  /// Whether the library has a capture open on this thread.
  [[nodiscard]] static bool any() noexcept;

  /// This thread's capture that records into `graph`, or null for someone else's.
  [[nodiscard]] static OpenCapture* of(CUgraph graph) noexcept;

  /// The graphs of this thread's captures.
  [[nodiscard]] static std::vector<CUgraph> graphs();

  /// Tells this thread's captures that they lack work which eager code would have done.
  static void object(const Failure& failure);

  /// Whether this thread has an invalidated capture that began on another stream than this.
  [[nodiscard]] static bool broken_besides(CUstream stream) noexcept;

  /// Objects, and throws: for a request that would have been fine outside capture.
  [[noreturn]] static void refuse(cudaError_t code, const std::string& reason, Place place);

  /// The capture that was open when this one began, or null.
  [[nodiscard]] OpenCapture* outer() const noexcept { return outer_; }

  bool is_detached = false;
  bool inner_fork_may_have_run = false;
  Bodies bodies;
  Placeholders placeholders;
  std::optional<Failure> objection;

 private:
  [[nodiscard]] CUgraph graph() const noexcept;
  CaptureGuard capture_guard_;
  CUstream stream_;
  Context context_;
  OpenCapture* outer_ = nullptr;
  bool open_ = true;
};

/// A stream's part in a capture.
struct CapturePoint {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  cuuint64_t id = 0;
  CUgraph graph = nullptr;
  Links tail;  ///< What the stream's next operation will depend on.

  /// @throws Error if the capture is invalidated: nothing can be added to it.
  static CapturePoint of(CUstream stream, Place place);
  [[nodiscard]] bool active() const { return status == CU_STREAM_CAPTURE_STATUS_ACTIVE; }
};

/// Makes a capturing stream's next operation follow `node`.
void set_capture_tail(CUstream stream, CUgraphNode node, Place place);

CUgraphNode append_empty_node(CUstream capturing, Place place);

/// `cudaStreamIsCapturing`, which also works on a thread that hasn't used CUDA yet.
CUresult query_capture(CUstream stream, CUstreamCaptureStatus& status, Place place);

}  // namespace capgraph::detail
