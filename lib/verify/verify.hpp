#pragma once

#include "capture/open_capture.hpp"
#include "cuda/recording_stream.hpp"

#include <capgraph/options.hpp>

namespace capgraph::detail {

/// `CAPGRAPH_VERIFY`, or the option.
[[nodiscard]] bool verifies(const Options& options);

/// Fills the stack below the caller, so that what a body leaves uninitialised has a known value.
void paint_stack(unsigned char value);

/// An empty capture on a blocking stream. While it is open, work on the legacy stream fails
/// instead of silently running outside the recording; on every thread, so it is for debugging.
class LegacyStreamDetector {
 public:
  LegacyStreamDetector(const Context& context, Place place)
      : stream_(context, RecordingStream::Kind::blocking, place),
        capture_(stream_.get(), context, CU_STREAM_CAPTURE_MODE_RELAXED, CaptureRole::internal,
                 place) {}

  /// Ends the capture, and returns whether work went to the legacy stream meanwhile.
  [[nodiscard]] bool finish() noexcept {
    OwnedGraph empty;
    return capture_.end(empty) == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  }

 private:
  RecordingStream stream_;
  OpenCapture capture_;
};

}  // namespace capgraph::detail
