#include "region/call.hpp"

#include "base/text.hpp"
#include "common/environment.hpp"
#include "ops/transfers.hpp"
#include "region/hit_verification.hpp"
#include "region/memory_budget.hpp"
#include "region/report/advice.hpp"
#include "verify/verify.hpp"

namespace capgraph::detail {

void Call::run() {
  diagnostics_.calls.add();

  // 1. Graphs are off or have proved slower, or a capture is open already. With the layer, an
  // unkeyed call is deferred, as is every later step that would run eagerly. Any other needs a
  // stream that can be captured.
  if (const auto eager = enter_stream()) return run_eagerly(*eager);
  defers_ = region_.defers(request_.options, request_.place);
  if (defers_ && request_.key == nullptr) return run_eagerly();
  if (timer_.wants_eager_run()) {
    run_eagerly();
    return timer_.ran_eagerly();
  }
  if (const auto eager = identify_stream()) return run_eagerly(*eager);

  // 2. A keyed hit. When verifying, it is recorded again and compared first.
  const Lease cached = request_.key != nullptr ? launcher_.find_key() : Lease();
  if (cached && !(verifies(request_.options) && can_verify())) return replay(cached);

  // 3. Recording now would be wrong, early or wasted.
  if (!cached && region_.frozen) {
    return run_eagerly(
        {WarningKind::harmless, "the region is frozen, and this call wasn't prepared."});
  }
  if (const auto eager = pending_error()) return run_eagerly(*eager);
  const RecordingPolicy::Verdict verdict =
      cached ? RecordingPolicy::Verdict::record : consult_policy();
  if (!RecordingPolicy::records(verdict)) return run_unrecorded(verdict);
  if (const auto eager = claim_stream()) return run_eagerly(*eager);

  timer_.recording_begins();
  record_and_launch(cached, verdict == RecordingPolicy::Verdict::record);
  if (launcher_.launched_an_update()) timer_.launched(nodes_cached());
}

void Call::record_and_launch(const Lease& cached, bool use_tape) {
  // 4. Record.
  RecordedWork work = recorder_.record(use_tape);
  timer_.recording_ended();

  // 5. The recording doesn't hold the work: run the body outside capture.
  if (work.failure) {
    return recover(*work.failure,
                   work.strayed ? WarningKind::stray_work : WarningKind::failed_recording);
  }
  if (cached && !work.thrown && matches_cached(request_, cached, work, recorder_)) {
    return replay(cached);
  }

  // 6 to 8. Launch, from an updated or new executable. If the body threw, so does the call.
  if (const auto failure = launcher_.launch(work, cached)) return recover(*failure);
  if (work.thrown) std::rethrow_exception(work.thrown);
}

void Call::prepare() {
  if (environment::disable()) return;
  region_.prepared = true;
  std::optional<EagerReason> eager = enter_stream();
  capture_guard_.acquire();
  if (!eager) eager = identify_stream();
  if (!eager) eager = pending_error();
  if (!eager) eager = claim_stream();
  if (eager) {
    OpenCapture::refuse(cudaErrorIllegalState, text("can't prepare: {}", eager->text()),
                        request_.place);
  }
  RecordedWork work = recorder_.record(false);
  if (work.failure) {
    diagnostics_.failed_captures.add();
    throw Error(work.failure->code, "can't prepare: " + work.failure->reason, request_.place);
  }
  if (work.thrown) std::rethrow_exception(work.thrown);
  launcher_.prepare(work);
}

std::optional<EagerReason> Call::enter_stream() {
  if (const auto eager = disabled_or_nested()) return eager;
  load_driver(request_.place);
  stream_lock_.emplace(request_.stream, request_.place);
  return capturing_or_unusable(request_.stream, request_.place);
}

std::optional<EagerReason> Call::identify_stream() {
  // Only after `enter_stream`: asking a capturing stream for its id invalidates the capture.
  if (driver().stream_get_id(request_.stream, &request_.stream_id) != CUDA_SUCCESS) {
    return stream_error;
  }
  if (request_.stream == CU_STREAM_LEGACY && !request_.body.takes_stream()) {
    if (!defers_) {
      return EagerReason{WarningKind::unusable_stream,
                         why_not_the_legacy_stream(request_.key != nullptr)};
    }
    return EagerReason{WarningKind::unrecordable_key,
                       "the legacy default stream can't be captured. So the key saves nothing, and "
                       "the body stays deferred. Drop the key, or create a stream."};
  }
  return std::nullopt;
}

std::optional<EagerReason> Call::claim_stream() {
  if (stream_lock_ && !stream_lock_->wait_until_alone()) {
    region_.policy.wasted(request_.subject(), request_.options);
    return EagerReason{WarningKind::shared_stream,
                       "another thread is using the same stream. Give each thread its own."};
  }
  if (!capture_guard_.try_acquire()) {
    return EagerReason{
        WarningKind::device_wait,
        "another thread is waiting for the whole device. Have it wait for its own stream."};
  }
  return std::nullopt;
}

RecordingPolicy::Verdict Call::consult_policy() {
  try {
    request_.context = Context::of(request_.stream, request_.place);
  } catch (const Error& error) {
    diagnostics_.note(WarningKind::unusable_stream, cause_of(error));
    return RecordingPolicy::Verdict::back_off;
  }
  const bool warm =
      request_.key != nullptr && region_.cache.has(*request_.key, [&](const Entry& entry) {
        return entry.exec.context().id == request_.context.id;
      });
  const RecordingPolicy::Verdict verdict =
      region_.policy.admit(request_.subject(), request_.options, warm, GraphCache::now());
  if (RecordingPolicy::records(verdict) && retired_executables_leave_no_room(request_)) {
    return RecordingPolicy::Verdict::back_off;
  }
  return verdict;
}

bool Call::can_verify() {
  return !region_.policy.gave_up(request_.options) && !pending_error() && !claim_stream();
}

void Call::stop_recording() {
  if (stream_lock_) stream_lock_->yield();
  capture_guard_.release();
}

std::optional<DeferredRun> Call::begin_unrecorded_run(RegionState& region, const Options& options,
                                                      bool defers, CUstream checked_stream) {
  if (!defers) {
    region.diagnostics.eager_runs.add();
    return std::nullopt;
  }
  return std::optional<DeferredRun>(std::in_place, region, options, checked_stream,
                                    [](const Request& part) { Call(part).run(); });
}

void Call::run_eagerly() {
  stop_recording();
  auto run = begin_unrecorded_run(region_, request_.options, defers_);
  request_.run_body(request_.stream);
}

void Call::run_eagerly(const EagerReason& eager) {
  // No string is made for the common ones, such as a nested call's.
  eager.error == cudaSuccess ? diagnostics_.note(eager.kind, eager.reason)
                             : diagnostics_.note(eager.kind, eager.text());
  run_eagerly();
}

void Call::run_unrecorded(RecordingPolicy::Verdict verdict) {
  const std::size_t unstaged = bytes_uploaded_unstaged();
  verdict == RecordingPolicy::Verdict::back_off ? run_eagerly() : warm_up(verdict);
  check_uploads_would_fit(request_, unstaged);
}

void Call::warm_up(RecordingPolicy::Verdict verdict) {
  if (verdict == RecordingPolicy::Verdict::warm_up_endlessly) {
    diagnostics_.note(WarningKind::new_keys,
                      "keys don't repeat. Take what changes on every call out of the "
                      "key and into a capgraph::DeviceValue, or drop the key.");
  }
  stop_recording();
  auto run = begin_unrecorded_run(region_, request_.options, defers_, request_.stream);
  try {
    request_.run_body(request_.stream);
  } catch (...) {
    if (!run) region_.policy.warmed_up(request_.subject());
    throw;
  }
  if (const std::string reason = run ? run->why_unrecordable() : ""; !reason.empty()) {
    return diagnostics_.note(WarningKind::unrecordable_key, reason);
  }
  region_.policy.warmed_up(request_.subject());
}

void Call::replay(const Lease& entry) {
  if (const auto failure = launcher_.replay(entry)) {
    run_after(*failure, WarningKind::failed_recording);
  }
}

void Call::run_after(const Failure& failure, WarningKind kind) {
  if (recorder_.ran_body()) {
    diagnostics_.note_second_run(kind, failure.reason, advice_on_running_twice(request_.options));
  } else {
    diagnostics_.note(kind, failure.reason);
  }
  run_eagerly();
}

void Call::recover(const Failure& failure, WarningKind kind) {
  diagnostics_.failed_captures.add();
  const int in_a_row = region_.policy.failed(request_.subject(), request_.options);
  const int allowed = request_.options.max_retries;
  if (failure.partly_ran) {
    diagnostics_.keep_reason(failure.reason);
    throw Error(failure.code, failure.reason, request_.place);
  }
  if (in_a_row > allowed) {
    diagnostics_.keep_reason(failure.reason);
    throw Error(failure.code,
                text("the body's work was not done, since recording has failed more "
                     "often than Options::max_retries ({}) allows: {}",
                     allowed, failure.reason),
                request_.place);
  }
  run_after(failure, kind);
}

}  // namespace capgraph::detail
