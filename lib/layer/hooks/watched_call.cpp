#include "layer/hooks/watched_call.hpp"

#include "layer/hold/threads.hpp"
#include "layer/hooks/submission_hook.hpp"
#include "layer/process/records.hpp"
#include "layer/trip/skipping.hpp"

namespace capgraph::detail {
namespace {

/// Null unless this thread's calls get sites now.
ThreadLog* own_log(bool may_be_first_call) {
  if (kept_sites() == nullptr) return nullptr;
  ThreadState* const state = may_be_first_call ? deferring_state() : this_thread.state;
  return state != nullptr && state->innermost_scope() != nullptr ? &state->log() : nullptr;
}

Outcome watch_records(const DriverCall& call, Outcome (*handle)(const DriverCall&)) {
  const bool launches = call.rule().launches;
  if (launches) publish_launch();
  ThreadLog* const log = own_log(false);
  if (log != nullptr) log->begin_call(launches);
  const Outcome outcome = handle(call);
  if (log != nullptr) log->end_call(call, launches);
  return outcome;
}

}  // namespace

Outcome watch(const DriverCall& call, Outcome (*handle)(const DriverCall&)) {
  if (call.rule().facts == nullptr) return watch_records(call, handle);
  // What comes before the first launch is a program's set-up.
  if (!has_launched()) return handle(call);
  ThreadLog* const log = own_log(true);
  if (log == nullptr && !publishes()) return handle(call);

  const CallFacts facts = call.rule().facts(call);
  if (log == nullptr && !facts.waits) return handle(call);
  const bool might_be_skipped = log != nullptr && facts.kind == CallKind::wait && might_skip(call);
  const Record::Duration start = read_clock();
  const CUresult status = complete(call, handle(call));
  const Record::Duration end = read_clock();
  // A program frees its memory after it has used its results.
  if (facts.waits && facts.kind != CallKind::release) publish_wait(start, end);
  if (log != nullptr) log->end_call(call, facts, start, end, might_be_skipped);
  return DriverCall::answer(status);
}

}  // namespace capgraph::detail
