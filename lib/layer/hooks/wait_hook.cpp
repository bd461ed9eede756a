#include "layer/hooks/wait_hook.hpp"

#include "common/capture_gate.hpp"
#include "layer/hold/thread_state.hpp"

namespace capgraph::detail {
namespace {

CaptureGate gate;

}  // namespace

Outcome handle_wait(const DriverCall& call) {
  ThreadState* const state = this_thread.state;
  if (state == nullptr) return DriverCall::answer(call.forward());
  const CUresult earlier = state->gatherer.take_error();
  Stopwatch watch;
  const CUresult status = call.forward();
  state->note_wait(watch);
  return DriverCall::answer(status != CUDA_SUCCESS ? status : earlier);
}

Outcome handle_device_wait(const DriverCall& call) {
  const CaptureGate::DeviceWait counted(gate, this_thread.capturing);
  return handle_wait(call);
}

Outcome handle_event_record(const DriverCall& call) {
  if (this_thread.state != nullptr) this_thread.state->note_event();
  return call.pass();
}

bool enter_capture() noexcept { return this_thread.capturing = gate.enter_capture(); }

void leave_capture() noexcept {
  this_thread.capturing = false;
  gate.leave_capture();
}

}  // namespace capgraph::detail
