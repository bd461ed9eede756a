#include "adapter/adapter_run.hpp"

#include "analysis/graph_analysis.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "capture/diagnosis.hpp"
#include "common/environment.hpp"
#include "region/call.hpp"
#include "tape/tape.hpp"
#include "verify/verify.hpp"

#include <utility>

namespace capgraph::detail {
namespace {

/// Lazy set-up, or a compiler that optimises its second run, causes one or two.
constexpr int lasting_setbacks = 3;

constexpr const char* work_changes =
    "calls with the same key do different work, so the callable depends on something besides its "
    "arguments. Pass that as an argument, or keep it in a tensor that is changed in place.";

/// Whether this thread is in a callable that an adapter observes or records.
thread_local bool observing = false;

class Observing {
 public:
  Observing() noexcept { observing = true; }
  Observing(const Observing&) = delete;
  Observing& operator=(const Observing&) = delete;
  ~Observing() { observing = false; }
};

/// PyTorch supports one capture at a time in a process.
std::timed_mutex recording_mutex;

/// The lock's holder may be in a callable that needs a lock of the program's, such as Python's,
/// which this thread holds. So a call gives up after a while, and runs eagerly.
bool lock_soon(std::unique_lock<std::timed_mutex>& lock) {
  // The system's clock, since older releases of ThreadSanitizer miss a wait by the steady one.
  return lock.try_lock() ||
         lock.try_lock_until(std::chrono::system_clock::now() + std::chrono::seconds(1));
}

constexpr const char* other_thread_records = "another thread has been recording for a long time.";

std::optional<DeferredRun> begin_unrecorded_run(RegionState& region) {
  return Call::begin_unrecorded_run(region, region.options,
                                    region.defers(region.options, region.place));
}

}  // namespace

void AdapterRun::run() {
  diagnostics_.calls.add();
  if (const auto inert = why_inert()) {
    diagnostics_.note(WarningKind::harmless, inert->reason);
    diagnostics_.eager_runs.add();
    return call_.run();
  }
  if (call_.obstacle != nullptr) {
    diagnostics_.warn_once(WarningKind::failed_recording, call_.obstacle);
    return run_eagerly();
  }

  if (!lock_soon(turn_)) {
    diagnostics_.note(WarningKind::harmless, other_thread_records);
    return run_eagerly();
  }
  const bool frozen = region_.frozen;
  const Plan plan = adapter_.keys.plan(call_.key, frozen);
  switch (plan.step) {
    case AdapterKeys::Step::replay:
      if (const AdapterCall::Fit fit = call_.check(*plan.graph); fit.obstacle != nullptr) {
        if (fit.stale) set_back(fit.obstacle);
        // A frozen region won't record again, so its loss lasts.
        if (!fit.stale || frozen) {
          diagnostics_.warn_once(WarningKind::failed_recording, fit.obstacle);
        }
        return run_eagerly();
      }
      if (verifies(region_.options)) verify(plan);
      call_.launch(*plan.graph);
      diagnostics_.replays.add();
      return diagnostics_.launches.add();
    case AdapterKeys::Step::record: return record_and_launch(plan);
    case AdapterKeys::Step::warm_up: return warm_up();
    case AdapterKeys::Step::run_new_key:
      diagnostics_.warn_once(
          WarningKind::new_keys,
          "keys don't repeat. Pass what changes on every call in a tensor, and pad sizes up "
          "to a few capgraph::Buckets.");
      return run_eagerly();
    case AdapterKeys::Step::run:
      if (frozen) {
        diagnostics_.note(WarningKind::harmless,
                          "the function is frozen, and this call wasn't prepared.");
      }
      return run_eagerly();
  }
}

void AdapterRun::prepare() {
  if (environment::disable()) return;
  const auto refuse = [&](std::string_view reason) {
    throw Error(cudaErrorStreamCaptureUnsupported, text("can't prepare: {}", reason),
                region_.place);
  };
  if (const auto inert = why_inert()) refuse(inert->reason);
  if (call_.obstacle != nullptr) refuse(call_.obstacle);
  if (const auto pending = pending_error()) refuse(pending->text());

  const Observation steady = rehearse_until_steady();
  if (!steady.obstacle.empty()) refuse(steady.obstacle);
  turn_.lock();
  AdapterRecording recording = record(steady, /*must_wait=*/true);
  if (!recording.seen.obstacle.empty()) refuse(recording.seen.obstacle);
  if (recording.seen.digest != steady.digest) refuse(work_changes);
  call_.upload(*recording.graph);
  keep(recording, true);
}

std::optional<EagerReason> AdapterRun::why_inert() const {
  if (const auto eager = disabled_or_nested()) return eager;
  if (observing) return nested_call;
  if (call_.obstacle != nullptr) return std::nullopt;  // There may be no GPU to ask.
  return capturing_or_unusable(call_.stream, region_.place);
}

void AdapterRun::run_eagerly() {
  if (turn_) turn_.unlock();
  auto run = begin_unrecorded_run(region_);
  call_.run();
}

void AdapterRun::warm_up() {
  turn_.unlock();
  Observation seen;
  {
    auto run = begin_unrecorded_run(region_);
    const Observing scope;
    seen = call_.run_observed();
  }
  if (!seen.obstacle.empty()) return set_back(seen.obstacle);
  if (!adapter_.keys.warmed_up(call_.key, std::move(seen))) set_back(work_changes);
}

Observation AdapterRun::rehearse_until_steady() {
  const Observing scope;
  Observation last = call_.rehearse();
  for (int setbacks = 0; setbacks < lasting_setbacks; ++setbacks) {
    Observation next = call_.rehearse();
    if (!next.obstacle.empty() || (last.obstacle.empty() && next.digest == last.digest)) {
      return next;
    }
    last = std::move(next);
  }
  return {work_changes};
}

void AdapterRun::record_and_launch(const Plan& plan) {
  if (const auto pending = pending_error()) {
    set_back(pending->text());
    return run_eagerly();
  }
  AdapterRecording recording = record(*plan.warm_up);
  if (!recording.graph) return recover(recording);
  call_.launch(*recording.graph);
  diagnostics_.launches.add();
  if (!recording.seen.obstacle.empty()) return set_back(recording.seen.obstacle);
  if (recording.seen.digest != plan.warm_up->digest) return set_back(work_changes);
  keep(recording, false);
}

void AdapterRun::recover(const AdapterRecording& recording) {
  const std::string& reason = recording.seen.obstacle;
  set_back(reason);
  if (recording.changed_state) {
    throw Error(
        cudaErrorStreamCaptureUnsupported,
        "the callable kept tensors from a recording that failed, and they hold no values: " +
            reason,
        region_.place);
  }
  run_eagerly();
  // Only now, since a callable that throws eagerly too needs no warning.
  if (recording.ran_callable) {
    diagnostics_.warn_once(
        WarningKind::failed_recording,
        reason + " The callable's host code ran twice in this call, once to be recorded.");
  }
}

void AdapterRun::verify(const Plan& plan) {
  if (pending_error()) return;
  const AdapterRecording again = record(*plan.warm_up);
  if (!again.graph && !again.changed_state) {
    return diagnostics_.warn_once(WarningKind::unverifiable,
                                  "a replay wasn't verified: " + again.seen.obstacle);
  }
  if (again.seen.obstacle.empty() && again.seen.digest == plan.warm_up->digest) return;
  throw Error(cudaErrorInvalidValue,
              text("the key is the same, but the work has changed: {}",
                   again.seen.obstacle.empty() ? work_changes : again.seen.obstacle),
              region_.place);
}

AdapterRecording AdapterRun::record(const Observation& warm_up, bool must_wait) {
  const TraceRange range("capgraph: record");
  AdapterRecording recording;
  std::optional<Failure> failure;
  {
    std::unique_lock alone(recording_mutex, std::defer_lock);
    if (must_wait) alone.lock();
    if (!alone && !lock_soon(alone)) return {nullptr, nullptr, {other_thread_records}};
    CaptureGuard capture_guard;
    capture_guard.acquire();
    const Observing scope;
    const ErrorWatch watch(region_.place);
    recording = call_.record(warm_up, verifies(region_.options));
    // Where the driver names the call at fault, that says more than the framework's exception.
    const bool broken_elsewhere = !recording.graph && watch.elsewhere();
    failure = diagnose(broken_elsewhere ? cudaErrorStreamCaptureInvalidated : cudaSuccess,
                       cudaGetLastError(), watch);
  }
  if (failure) {
    recording.seen.obstacle = std::move(failure->reason);
    recording.graph = nullptr;
  }
  if (recording.graph) inspect(recording);
  if (recording.graph) {
    diagnostics_.captures.add();
    diagnostics_.instantiations.add();
  } else {
    diagnostics_.failed_captures.add();
  }
  return recording;
}

void AdapterRun::inspect(AdapterRecording& recording) {
  const GraphAnalysis found = analyze(recording.nodes, {}, region_.place);
  nodes_ = found.nodes.size();
  if (!found.copies_host_memory) return;
  recording.seen.obstacle =
      "the callable copies to or from pageable host memory, which a graph would do only after the "
      "callable has ended. Make the copy outside it.";
  recording.graph = nullptr;
}

void AdapterRun::keep(AdapterRecording& recording, bool pinned) {
  Plan recorded{AdapterKeys::Step::replay, std::move(recording.graph),
                std::make_shared<const Observation>(std::move(recording.seen))};
  const int wasted = adapter_.keys.insert(call_.key, std::move(recorded),
                                          estimated_executable_bytes(nodes_), pinned);
  if (wasted >= lasting_setbacks) {
    diagnostics_.warn_once(
        WarningKind::churn,
        "more keys are in use than max_graphs allows, so graphs are evicted before they pay. "
        "Raise it, or pad sizes up to a few capgraph::Buckets.");
  }
}

void AdapterRun::set_back(std::string_view reason) {
  if (adapter_.keys.set_back(call_.key) >= lasting_setbacks) {
    diagnostics_.warn_once(WarningKind::failed_recording, reason);
  } else {
    diagnostics_.note(WarningKind::harmless, reason);
  }
}

}  // namespace capgraph::detail
