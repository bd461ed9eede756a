#pragma once

#include "capture/capture_guard.hpp"
#include "capture/detached_capture.hpp"
#include "capture/failure.hpp"
#include "cuda/memory.hpp"

namespace capgraph::detail {

class Tape;

/// Why the library opened a capture.
enum class CaptureRole {
  user,      ///< For `capture` and `try_capture`.
  region,    ///< For a region's body. The region launches what it records.
  detached,  ///< For a `DetachedCapture`.
  internal,  ///< No body runs in it.
};

/// Holds a stream in capture, and ends the capture whatever happens.
///
/// A thread's open captures form a stack, and own all the state of its recording.
class OpenCapture {
 public:
  /// Records into `graph`, or a new one if that is empty. The driver destroys the graph of a
  /// capture that fails, even one that it was lent, so the capture takes ownership.
  OpenCapture(CUstream stream, const Context& context, CUstreamCaptureMode mode, CaptureRole role,
              Place place, OwnedGraph graph = {});
  OpenCapture(const OpenCapture&) = delete;
  OpenCapture& operator=(const OpenCapture&) = delete;
  ~OpenCapture();

  /// Gives the graph to `graph`, if there is one.
  CUresult end(OwnedGraph& graph) noexcept;

  /// Whether the library has a capture open on this thread.
  [[nodiscard]] static bool any() noexcept;

  /// This thread's capture that records into `graph`, or null for someone else's.
  [[nodiscard]] static OpenCapture* of(CUgraph graph) noexcept;

  /// The capture of the region that this thread is recording, or null. Regions inside a recording
  /// only run their bodies, so there is one at most.
  [[nodiscard]] static OpenCapture* of_region() noexcept;

  /// The graphs of this thread's captures.
  [[nodiscard]] static std::vector<CUgraph> graphs();

  /// Tells this thread's captures that they lack work which eager code would have done.
  static void object(const Failure& failure);

  /// Whether work for `stream` must fail, because the recording of this thread's region has. That
  /// stream may be a fork that couldn't join, where the work would run now and again with the body.
  [[nodiscard]] static bool refuses(CUstream stream) noexcept;

  /// Objects, and throws: for a request that would have been fine outside capture.
  [[noreturn]] static void refuse(cudaError_t code, const std::string& reason, Place place);

  /// The capture that was open when this one began, or null.
  [[nodiscard]] OpenCapture* outer() const noexcept { return outer_; }

  [[nodiscard]] CaptureRole role() const noexcept { return role_; }
  [[nodiscard]] CUstream stream() const noexcept { return stream_; }
  /// Null once the capture is invalidated.
  [[nodiscard]] CUgraph graph() const noexcept;

  /// Expires once the capture has ended, which any thread may ask it.
  [[nodiscard]] std::weak_ptr<const void> lifetime();

  Tape* tape = nullptr;  ///< Where a region's launches go instead, until foreign work comes.
  bool graph_is_needed = false;  ///< It holds a resource for the taped launches.
  bool inner_fork_may_have_run = false;
  std::vector<AddressRange> held_memory;  ///< Of the values that died in the body.
  std::size_t staged_bytes = 0;
  /// A region's nodes from just before and after each recording of conditional bodies.
  std::vector<NodesInARow> around_bodies;
  bool between_such_nodes = false;
  Bodies bodies;
  Placeholders placeholders;
  std::optional<Failure> objection;

 private:
  CaptureGuard capture_guard_;
  CUstream stream_;
  Context context_;
  CaptureRole role_;
  OpenCapture* outer_ = nullptr;
  std::shared_ptr<const void> lifetime_;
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
