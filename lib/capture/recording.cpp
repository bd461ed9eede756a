#include "capture/recording.hpp"

#include "base/trace.hpp"
#include "capture/diagnosis.hpp"
#include "cuda/error_watch.hpp"

#include <cstdlib>

namespace capgraph::detail {

Recording record(CUstream stream, const Context& context, BodyRef body, CUstreamCaptureMode mode,
                 CaptureRole role, Place place, Tape* tape) {
  const TraceRange range("capgraph: record");
  const cudaError_t error_before = cudaPeekAtLastError();
  [[maybe_unused]] static const bool exits_watched =
      std::atexit(warn_if_exiting_in_body) == 0 && std::at_quick_exit(warn_if_exiting_in_body) == 0;
  const ErrorWatch watch(place);
  OpenCapture capture(stream, context, mode, role, place);
  capture.tape = tape;
  Recording result;
  try {
    body(stream);
  } catch (...) {
    result.thrown = std::current_exception();
    if (!result.thrown) throw;  // Thread cancellation isn't a C++ exception, and must go on.
  }
  const cudaError_t ended = to_runtime(capture.end(result.graph));
  const cudaError_t error_after = cudaPeekAtLastError();
  const bool lost_event = watch.lost_event() && ended == cudaErrorStreamCaptureInvalidated;
  result.fork_may_have_run = capture.inner_fork_may_have_run || (lost_event && !result.thrown);
  if (result.fork_may_have_run && capture.outer() != nullptr) {
    capture.outer()->inner_fork_may_have_run = true;
  }
  result.graph_is_needed = capture.graph_is_needed;
  result.held_memory = std::move(capture.held_memory);
  result.staged_bytes = capture.staged_bytes;
  result.around_bodies = std::move(capture.around_bodies);
  result.bodies = std::move(capture.bodies);
  result.placeholders = std::move(capture.placeholders);
  result.failure = diagnose(ended, error_after != error_before ? error_after : cudaSuccess, watch);
  if (capture.objection && !watch.first() && ended != cudaErrorIllegalState) {
    result.failure = {ended != cudaSuccess ? ended : capture.objection->code,
                      capture.objection->reason};
  }
  return result;
}

std::shared_ptr<const DetachedCapture> record_detached(CUstream stream, const Context& context,
                                                       BodyRef body, DetachedUse use, Place place) {
  const bool error_was_pending = cudaPeekAtLastError() != cudaSuccess;
  Recording recording = record(stream, context, body, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL,
                               CaptureRole::detached, place);
  if (recording.failure && !error_was_pending) cudaGetLastError();
  if (recording.thrown && recording.graph) std::rethrow_exception(recording.thrown);
  if (recording.failure) throw Error(recording.failure->code, recording.failure->reason, place);
  auto detached = std::make_shared<DetachedCapture>(
      DetachedCapture{std::move(recording.graph), std::move(recording.placeholders)});
  require_portable(*detached, use, place);
  return detached;
}

}  // namespace capgraph::detail
