#pragma once

#include "capture/open_capture.hpp"

#include <capgraph/detail/body_ref.hpp>

#include <exception>
#include <optional>
#include <string>

namespace capgraph::detail {

/// What came of running a body in capture.
struct Recording {
  OwnedGraph graph;  ///< Empty if the capture failed.
  Bodies bodies;
  std::vector<AddressRange> held_memory;
  std::size_t staged_bytes = 0;
  std::vector<NodesInARow> around_bodies;
  Placeholders placeholders;  ///< Only in a detached capture.
  /// Set if the capture failed, or a call in it did and so may be missing from the graph.
  std::optional<Failure> failure;
  std::exception_ptr thrown;
  /// A stream can't join a capture that has broken, and so runs its work at once.
  bool fork_may_have_run = false;
  bool graph_is_needed = false;  ///< It holds a resource for the taped launches.
};

/// Runs `body` in capture. The capture is over when this returns, and the last error is untouched.
/// @throws Error only if the capture couldn't begin, in which case the body hasn't run.
Recording record(CUstream stream, const Context& context, BodyRef body, CUstreamCaptureMode mode,
                 CaptureRole role, Place place, Tape* tape = nullptr);

/// Records work to be copied into another graph.
/// @throws Error if the recording failed or can't go there; what the body throws.
std::shared_ptr<const DetachedCapture> record_detached(CUstream stream, const Context& context,
                                                       BodyRef body, DetachedUse use, Place place);

}  // namespace capgraph::detail
