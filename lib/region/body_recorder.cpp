#include "region/body_recorder.hpp"

#include "capture/diagnosis.hpp"
#include "ops/stream_attributes.hpp"
#include "ops/taping.hpp"
#include "region/report/advice.hpp"
#include "verify/verify.hpp"

namespace capgraph::detail {

RecordedWork BodyRecorder::record(bool use_tape, unsigned char paint) {
  RecordedWork work;
  const bool keyed = request_.key != nullptr;
  if (use_tape && !keyed && request_.options.tape) tape_.emplace(region_.tapes);
  if (keyed && !pending_key_) {
    request_.pending_key = &pending_key_.emplace(region_.cache, *request_.key);
  }
  if (stream_lock_) stream_lock_->set_recording(true);
  try {
    if (request_.context.handle == nullptr) {
      request_.context = Context::of(request_.stream, request_.place);
    }
    if (request_.stream == CU_STREAM_LEGACY && !substitute_) {
      // Blocking, so that work which the body still sends to the legacy stream fails the recording.
      recording_stream_ =
          substitute_.emplace(request_.context, RecordingStream::Kind::blocking, request_.place)
              .get();
      inherit_attributes(recording_stream_, request_.stream, request_.place);
    }
    record_body(work, paint);
    if (!work.failure) inspect(work);
  } catch (const Error& error) {
    work.failure = Failure::from(error);
  }
  if (stream_lock_) stream_lock_->set_recording(false);
  // No error was pending before, so this one is the recording's. A real one recurs in the eager
  // run.
  if (work.failure) cudaGetLastError();
  return work;
}

void BodyRecorder::record_body(RecordedWork& work, unsigned char paint) {
  const bool verifying = verifies(request_.options);
  const auto body = [&](cudaStream_t stream) {
    ran_body_ = true;
    if (verifying) paint_stack(paint);
    request_.run_body(stream);
  };
  // First, since its query of the legacy stream would set the detector off.
  std::optional<IdleWatch::Sample> sample;
  if (request_.key == nullptr) sample.emplace(region_.idle, request_.stream);
  std::optional<LegacyStreamDetector> detector;
  if (verifying) detector.emplace(request_.context, request_.place);

  static_cast<Recording&>(work) = detail::record(
      recording_stream_, request_.context, BodyRef(body), CU_STREAM_CAPTURE_MODE_THREAD_LOCAL,
      CaptureRole::region, region_.place, tape_ ? &tape_->get() : nullptr);
  if (sample) sample->finish();
  if (work.fork_may_have_run) {
    region_.diagnostics.note(
        WarningKind::unchecked_fork,
        "the body went on past a failed cudaEventRecord or cudaStreamWaitEvent after its recording "
        "had broken. If that was a fork, the other stream's launches have run an extra time. "
        "Check both calls' statuses, or use capgraph::parallel.");
  }
  // A wait for the whole device sets the detector off too, and has a reason of its own.
  work.strayed = detector && detector->finish() &&
                 (!work.failure || work.failure->code == cudaErrorStreamCaptureImplicit);
  if (work.strayed) {
    work.failure = {
        cudaErrorStreamCaptureImplicit,
        "work strayed onto the legacy stream while recording, where a graph would miss "
        "it. Give every launch and copy the region's stream, and every library handle too, "
        "with cublasSetStream or its like; or compile with --default-stream per-thread."};
  }
}

void BodyRecorder::inspect(RecordedWork& work) {
  const Place place = request_.place;
  if (!nothing_between(work.around_bodies, work.graph.get(), place)) {
    misuse(conditional_body_leaked, place);
  }
  const std::size_t taped = tape_ ? tape_->get().steps().size() : 0;
  if (tape_ && taped > 0) {
    if (!work.thrown && !work.graph_is_needed && count_nodes(work.graph.get(), place) == 0) {
      work.whole_tape = &tape_->get();
      return;
    }
    if (!work.thrown) region_.policy.tape_broke(request_.options);
    work.graph = prepend(tape_->get(), std::move(work.graph), recording_stream_, place);
  }
  work.tape_reason = why_not_taped();
  work.found = analyze_recording(work.graph.get(), work.bodies, place, taped);
  work.found.held_memory = std::move(work.held_memory);
  if (request_.options.trust_host_memory) return;
  if (work.found.has_unknown_nodes) {
    work.failure = {
        cudaErrorNotSupported,
        "the body makes a type of node that this release doesn't know, such as a batch of copies, "
        "which may touch pageable host memory after the body has ended. Use plain copies, or set "
        "Options::trust_host_memory."};
  } else if (work.found.copies_host_memory) {
    work.failure = {
        cudaErrorStreamCaptureUnsupported,
        "the body copies to or from pageable host memory, or from host to host, which a "
        "graph would do only after the body has ended. Use capgraph::HostValue, "
        "capgraph::DeviceValue or pinned memory; else capgraph::upload, or capgraph::download, "
        "which costs tens of microseconds. Pass cudaMemcpyDefault for managed memory. Or set "
        "Options::trust_host_memory."};
  }
}

const char* BodyRecorder::why_not_taped() {
  if (request_.key != nullptr) return "the call has a key, so it needs none.";
  if (!request_.options.tape) return "Options::tape is off.";
  if (tape_ && tape_->get().steps().empty()) return why_the_tape_is_empty();
  return "the body also does work that can't be taped: a library call, a fork, or a launch or copy "
         "that the tape "
         "doesn't see.";
}

}  // namespace capgraph::detail
