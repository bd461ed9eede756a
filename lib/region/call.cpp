// What a call decides. Its recording is in call_record.cpp.

#include "region/call.hpp"

#include "analysis/deferred_destroy.hpp"
#include "analysis/non_updatable_nodes.hpp"
#include "base/environment.hpp"
#include "base/text.hpp"
#include "verify/difference.hpp"
#include "verify/verify.hpp"

namespace capgraph::detail {
namespace {

constexpr const char* no_work =
    "the body put no work on the region's stream. If it should have, check which stream its "
    "launches name.";

}  // namespace

void Call::run() {
  diagnostics_.calls.add();

  // 1. Graphs are off, a capture is open already, or the stream can't be captured.
  if (const auto eager = enter_stream()) return run_eagerly(*eager);

  // 2. A keyed hit. When verifying, it is recorded again and compared first.
  const Lease cached = request_.key != nullptr ? executables_.for_key() : Lease();
  if (cached && (!verifies(request_.options) || pending_error() || claim_stream())) {
    return replay(cached);
  }

  // 3. Recording now would be wrong, early or wasted.
  if (!cached && region_.frozen) {
    return run_eagerly(
        {WarningKind::harmless, "the region is frozen, and this call wasn't prepared."});
  }
  if (const auto eager = pending_error()) return run_eagerly(*eager);
  const RecordingPolicy::Verdict verdict =
      cached ? RecordingPolicy::Verdict::record : consult_policy();
  if (verdict == RecordingPolicy::Verdict::back_off) return run_eagerly();
  if (verdict == RecordingPolicy::Verdict::warm_up ||
      verdict == RecordingPolicy::Verdict::warm_up_endlessly) {
    return warm_up(verdict);
  }
  if (const auto eager = claim_stream()) return run_eagerly(*eager);

  // 4. Record.
  Work work = record(verdict == RecordingPolicy::Verdict::record);

  // 5. The recording doesn't hold the work: run the body outside capture.
  if (work.failure) {
    return recover(*work.failure,
                   work.strayed ? WarningKind::stray_work : WarningKind::failed_recording);
  }
  if (cached && !work.thrown && still_matches(cached, work)) return replay(cached);

  // 6 to 8. Launch, from an updated or new executable. If the body threw, so does the call.
  if (const auto failure = launch(work)) return recover(*failure);
  if (work.thrown) std::rethrow_exception(work.thrown);
}

void Call::prepare() {
  if (environment::disable()) return;
  std::optional<EagerReason> eager = enter_stream();
  capture_guard_.acquire();
  if (!eager) eager = pending_error();
  if (!eager) eager = claim_stream();
  if (eager) {
    OpenCapture::refuse(cudaErrorIllegalState, text("can't prepare: {}", eager->reason),
                        request_.place);
  }
  Work work = record(false);
  if (work.failure) {
    diagnostics_.failed_captures.add();
    throw Error(work.failure->code, "can't prepare: " + work.failure->reason, request_.place);
  }
  if (work.thrown) std::rethrow_exception(work.thrown);
  if (work.found.nodes.empty()) misuse(text("can't prepare: {}", no_work), request_.place);
  if (!work.found.frees_match_allocations) {
    misuse(
        "can't prepare: the body's allocations and frees don't pair up, so its graph could be "
        "launched only once.",
        request_.place);
  }
  const Lease outdated = executables_.for_key();
  const Lease entry = executable_for(work, true);
  diagnostics_.captures.add();
  if (outdated) executables_.drop(outdated);
  const RelaxedScope relaxed;
  check(driver().exec_upload(entry->exec.get(), request_.stream), "cudaGraphUpload",
        request_.place);
  // Else an event from `record_event` would be unusable until the first launch.
  for (CUgraphNode node : work.found.nodes) {
    if (type_of(node, request_.place) != CU_GRAPH_NODE_TYPE_EVENT_RECORD) continue;
    CUevent event = read_node(driver().record_node_get_event, node, request_.place);
    check(driver().event_record(event, request_.stream, 0), "cudaEventRecord", request_.place);
  }
}

std::optional<Call::EagerReason> Call::enter_stream() {
  constexpr EagerReason nested{WarningKind::harmless, "the call is part of another capture."};
  if (environment::disable()) return EagerReason{WarningKind::harmless, "CAPGRAPH_DISABLE is set."};
  if (OpenCapture::any()) return nested;
  const Driver& cuda = load_driver(request_.place);

  stream_lock_.emplace(request_.stream, request_.place);
  CUstreamCaptureStatus state = CU_STREAM_CAPTURE_STATUS_NONE;
  CUresult status = query_capture(request_.stream, state, request_.place);
  if (status == CUDA_SUCCESS && state != CU_STREAM_CAPTURE_STATUS_NONE) return nested;
  // Only now: asking a capturing stream for its id invalidates the capture.
  if (status == CUDA_SUCCESS) status = cuda.stream_get_id(request_.stream, &request_.stream_id);
  if (status != CUDA_SUCCESS) {
    return EagerReason{WarningKind::unusable_stream,
                       "CUDA reports an error for the stream. Check that it is alive, and that no "
                       "earlier kernel has faulted."};
  }
  if (request_.stream == CU_STREAM_LEGACY && !body_.takes_stream()) {
    return EagerReason{WarningKind::unusable_stream,
                       "the legacy default stream can't be captured. Create a stream, or give "
                       "CapturedRegion::run a body that takes its stream as an argument."};
  }
  return std::nullopt;
}

std::optional<Call::EagerReason> Call::pending_error() {
  if (cudaPeekAtLastError() != cudaSuccess) {
    return EagerReason{WarningKind::pending_error,
                       "a CUDA error from before the call is pending, and recording would hide it. "
                       "Read it with cudaGetLastError."};
  }
  return std::nullopt;
}

std::optional<Call::EagerReason> Call::claim_stream() {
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
  return region_.policy.admit(request_.subject(), request_.options, warm);
}

void Call::run_body(CUstream stream) const {
  for (int pass = 0; pass < request_.passes; ++pass) body_(stream);
}

void Call::run_eagerly() {
  if (stream_lock_) stream_lock_->yield();
  capture_guard_.release();
  diagnostics_.eager_runs.add();
  run_body(request_.stream);
}

void Call::run_eagerly(const EagerReason& eager) {
  diagnostics_.note(eager.kind, eager.reason);
  run_eagerly();
}

void Call::warm_up(RecordingPolicy::Verdict verdict) {
  if (verdict == RecordingPolicy::Verdict::warm_up_endlessly) {
    diagnostics_.note(WarningKind::new_keys,
                      "keys don't repeat. Take what changes on every call out of the "
                      "key and into a capgraph::DeviceValue, or drop the key.");
  }
  try {
    run_eagerly();
  } catch (...) {
    region_.policy.warmed_up(request_.subject());
    throw;
  }
  region_.policy.warmed_up(request_.subject());
}

void Call::replay(const Lease& entry) {
  try {
    executables_.launch(entry);
  } catch (const Error& error) {
    diagnostics_.note(WarningKind::failed_recording, cause_of(error));
    return run_eagerly();
  }
  nodes_cached_ = entry->nodes;
  diagnostics_.replays.add();
  executables_.count_reuse();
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
  diagnostics_.note(kind, failure.reason);
  run_eagerly();
}

bool Call::still_matches(const Lease& cached, const Work& work) {
  Difference difference;
  if (const std::shared_ptr<const Snapshot>& before = cached->binding()->snapshot) {
    const Snapshot now = take_snapshot(work.found, request_.context, request_.place);
    difference = compare(*before, now, nullptr);
    if (difference.kind == Difference::Kind::possible ||
        difference.kind == Difference::Kind::likely) {
      // Uninitialised bytes give themselves away by following what the stack was painted with.
      if (const Work again = record(false, 0xff); !again.failure) {
        const Snapshot control = take_snapshot(again.found, request_.context, request_.place);
        difference = compare(*before, now, &control);
      }
    }
    if (difference.kind == Difference::Kind::none) return true;
  }
  if (difference.kind >= Difference::Kind::likely) {
    const std::string reason = text(
        "the key is the same, but the work has changed: {}. Add what it depends on to the key, "
        "or pass it through a capgraph::DeviceValue.",
        difference.where);
    diagnostics_.keep_reason(reason);
    misuse(reason, request_.place);
  }
  if (difference.kind == Difference::Kind::possible) {
    diagnostics_.note(
        WarningKind::unverifiable,
        text("can't verify {}: it differs in bytes that may be padding, so the new recording "
             "is launched. Zero the struct before filling it in.",
             difference.where));
  }
  executables_.drop(cached);
  replaces_pinned_ = cached->pinned();
  return false;
}

std::optional<Failure> Call::launch(Work& work) {
  const bool empty = !work.all_tape && work.found.nodes.empty();
  const bool single_use = work.thrown || !work.found.frees_match_allocations;
  try {
    if (!empty) {
      const Lease entry = single_use ? executables_.for_one_launch(work.graph.get(), work.bodies)
                                     : executable_for(work, replaces_pinned_);
      executables_.launch(entry);
      if (executables_.kept()) nodes_cached_ = entry->nodes;
      if (single_use) destroy_once_freed(std::move(entry->exec), std::move(work.found.unfreed));
    }
  } catch (const Error& error) {
    // The tape may have hidden an error from the body, which must see it if it is recorded again.
    if (work.all_tape) region_.policy.tape_broke(request_.options);
    return Failure::from(error);
  }
  diagnostics_.captures.add();
  region_.policy.recorded(request_.subject(), nodes_cached_ > 0);
  note_tape(work);

  if (empty || single_use) note_uncached(work);
  return std::nullopt;
}

void Call::note_uncached(const Work& work) {
  if (work.thrown) {
    diagnostics_.note(WarningKind::single_use,
                      "the body keeps throwing, and such a recording is launched only once.");
  } else if (work.found.nodes.empty()) {
    // Never cached: a key would skip a body whose work goes to another stream by mistake.
    return diagnostics_.note(
        request_.key != nullptr ? WarningKind::empty_body : WarningKind::harmless, no_work);
  } else {
    diagnostics_.note(
        WarningKind::single_use,
        "an allocation outlives the body, or is freed in it after outliving another, so each graph "
        "is launched only once. Allocate and free inside one call, or outside.");
  }
  region_.policy.wasted(request_.subject(), request_.options);
}

Lease Call::executable_for(Work& work, bool pinned) {
  if (work.all_tape && tape_) return executables_.for_tape(tape_->get());
  if (request_.key == nullptr && !work.found.non_updatable_nodes.empty()) {
    replace_non_updatable_nodes(work.graph.get(), work.found, request_.context, request_.place);
    // Only with attributes must the shape show exactly how an update will pair the nodes.
    if (!work.found.shape.attributes.empty()) {
      work.found = analyze(work.graph.get(), work.bodies, request_.place);
    }
  }
  if (!work.found.ambiguous_leaves.empty()) {
    CUgraphNodeParams join = blank_params(CU_GRAPH_NODE_TYPE_EMPTY);
    add_node(work.graph.get(), {work.found.ambiguous_leaves, {}}, join, request_.place);
  }
  if (request_.key == nullptr) {
    return executables_.for_graph(work.graph.get(), work.bodies, work.found, std::nullopt);
  }
  KeyBinding binding{*request_.key, request_.passes, pinned, nullptr};
  if (verifies(request_.options)) {
    binding.snapshot =
        std::make_shared<Snapshot>(take_snapshot(work.found, request_.context, request_.place));
  }
  return executables_.for_graph(work.graph.get(), work.bodies, work.found, std::move(binding));
}

}  // namespace capgraph::detail
