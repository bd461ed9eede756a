#include "layer/hooks/wait_hook.hpp"

#include "common/capture_gate.hpp"
#include "layer/hold/sole_use.hpp"
#include "layer/trip/operands.hpp"
#include "layer/trip/trip.hpp"
#include "layer/trip/waits.hpp"

namespace capgraph::detail {
namespace {

CaptureGate gate;

}  // namespace

Outcome handle_wait(const DriverCall& call) {
  ThreadState* const state = this_thread.state;
  const CUresult earlier = state != nullptr ? state->gatherer.take_error() : CUDA_SUCCESS;
  Stopwatch watch;
  const CUresult status = call.forward();
  end_trial(status);
  note_driver_wait(status);
  if (state != nullptr) state->note_wait(watch);
  end_wait();
  return DriverCall::answer(status != CUDA_SUCCESS ? status : earlier);
}

Outcome handle_device_wait(const DriverCall& call) {
  const CaptureGate::DeviceWait counted(gate, this_thread.capturing);
  return handle_wait(call);
}

std::optional<CUresult> answer_stream_wait(const DriverCall& call) {
  return answer_wait(call, call.stream());
}

std::optional<CUresult> answer_device_wait(const DriverCall& call) {
  return answer_wait(call, std::nullopt);
}

std::optional<CUresult> answer_context_wait(const DriverCall& call, CUcontext context) {
  if (has_sole_use() && context != nullptr && context != sole_stream().context()) {
    end_sole_use(call.name());
  }
  return answer_device_wait(call);
}

Outcome handle_event_record(const DriverCall& call, CUevent event) {
  if (this_thread.state != nullptr) this_thread.state->note_event();
  return record_event(call, event);
}

Outcome handle_event_destroy(const DriverCall& call) {
  // It may be the one that a later wait would owe.
  if (has_sole_use() && sole_stream().event() != nullptr) end_sole_use(call.name());
  return call.pass();
}

bool enter_capture() noexcept { return this_thread.capturing = gate.enter_capture(); }

void leave_capture() noexcept {
  this_thread.capturing = false;
  gate.leave_capture();
}

}  // namespace capgraph::detail
