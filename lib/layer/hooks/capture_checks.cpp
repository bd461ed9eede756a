#include "layer/hooks/capture_checks.hpp"

#include "common/pointers.hpp"
#include "layer/hold/thread_state.hpp"

namespace capgraph::detail {
namespace {

template <class See>
void see(const DriverCall& call, See see_call) {
  if (auto& check = this_thread.state->check) check->see(call, see_call);
}

void see_copy(const DriverCall& call, RecordabilityCheck::Operand to,
              RecordabilityCheck::Operand from) {
  see(call, [&](RecordabilityCheck& check) { check.see_copy(call, to, from); });
}

}  // namespace

void check_forbidden(const DriverCall& call) {
  see(call, [&](RecordabilityCheck& check) { check.see_forbidden(call); });
}

void check_work(const DriverCall& call) {
  see(call, [&](RecordabilityCheck& check) { check.see_work(call, call.stream()); });
}

void check_extended_launch(const DriverCall& call, const CUlaunchConfig* config) {
  see(call, [&](RecordabilityCheck& check) { check.see_work(call, call.stream_of(config)); });
}

void check_copy(const DriverCall& call, CUdeviceptr to, CUdeviceptr from) {
  see_copy(call, {to}, {from});
}

void check_upload(const DriverCall& call, CUdeviceptr to, const void* from) {
  see_copy(call, {to}, {to_address(from), true});
}

void check_download(const DriverCall& call, void* to, CUdeviceptr from) {
  see_copy(call, {to_address(to), true}, {from});
}

void check_copy_2d(const DriverCall& call, const CUDA_MEMCPY2D* copy) {
  if (copy == nullptr) return check_work(call);
  see_copy(call, {destination_of(*copy)}, {source_of(*copy)});
}

void check_copy_3d(const DriverCall& call, const CUDA_MEMCPY3D* copy) {
  if (copy == nullptr) return check_work(call);
  see_copy(call, {destination_of(*copy)}, {source_of(*copy)});
}

void check_free(const DriverCall& call, CUdeviceptr address) {
  see(call, [&](RecordabilityCheck& check) { check.see_free(call, address); });
}

void check_event_record(const DriverCall& call, CUevent event) {
  see(call, [&](RecordabilityCheck& check) { check.see_record(call, event); });
}

void check_stream_join(const DriverCall& call, CUstream /*stream*/, CUevent event) {
  see(call, [&](RecordabilityCheck& check) { check.see_wait(call, event); });
}

// NOLINTNEXTLINE(readability-non-const-parameter): it has the driver's type.
Outcome handle_stream_allocation(const DriverCall& call, CUdeviceptr* address) {
  if (this_thread.state == nullptr || !this_thread.state->check) return call.pass();
  const CUresult status = call.forward();
  if (status == CUDA_SUCCESS) {
    see(call, [&](RecordabilityCheck& check) { check.see_allocated(*address); });
  }
  return DriverCall::answer(status);
}

}  // namespace capgraph::detail
