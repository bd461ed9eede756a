#include "region/call_timer.hpp"

#include "base/text.hpp"
#include "common/environment.hpp"
#include "region/report/advice.hpp"
#include "verify/verify.hpp"

namespace capgraph::detail {
namespace {

bool may_use_clock(const Request& request) {
  return request.key == nullptr && request.options.self_timing && environment::self_timing() &&
         !request.region.prepared && !request.region.frozen && !verifies(request.options);
}

std::string explain(const TimingPolicy::Loss& loss, const Request& request) {
  if (loss.one_node) {
    return "the body is a single operation, which a graph can't speed up. Put more work in the "
           "region, such as the loop around it.";
  }
  return text(
      "a recorded call takes the host {:.0f} us, and an eager one {:.0f} us. Large kernel "
      "arguments, conditional nodes and another thread's cudaMalloc or cudaFree all make "
      "recording slow. {}",
      loss.recorded.count(), loss.eager.count(), advice_on_slow_recording(request.options));
}

void note_loss(const std::optional<TimingPolicy::Loss>& loss, const Request& request) {
  if (loss) {
    request.region.diagnostics.note(WarningKind::slower_than_eager, explain(*loss, request));
  }
}

}  // namespace

bool CallTimer::wants_eager_run() {
  if (!may_use_clock(request_)) return false;
  if (region_.timing.round_is_open()) {
    note_loss(region_.timing.end_round(Clock::now().time_since_epoch()), request_);
  }
  const TimingPolicy::Turn turn = region_.timing.next_turn();
  timed_ = turn != TimingPolicy::Turn::eager;
  if (turn == TimingPolicy::Turn::timed_eager) start_ = Clock::now();
  return turn != TimingPolicy::Turn::record;
}

void CallTimer::ran_eagerly() {
  if (timed_) region_.timing.ran_eagerly(start_.time_since_epoch(), Clock::now() - start_);
}

void CallTimer::recording_begins() {
  if (timed_) start_ = Clock::now();
}

void CallTimer::recording_ended() {
  if (!timed_ || !region_.timing.in_trial()) return;
  const Clock::time_point before = Clock::now();
  const RelaxedScope relaxed;
  hidden_ = driver().stream_query(request_.stream) == CUDA_ERROR_NOT_READY;
  start_ += Clock::now() - before;
}

void CallTimer::launched(std::size_t nodes) {
  if (!timed_) return;
  note_loss(
      region_.timing.recorded({Clock::now() - start_, nodes, hidden_, start_.time_since_epoch()}),
      request_);
  if (region_.idle.becomes_worth_a_warning(nodes)) {
    region_.diagnostics.note(WarningKind::idle_stream,
                             region_.idle.advice(advice_on_slow_recording(request_.options)));
  }
}

}  // namespace capgraph::detail
