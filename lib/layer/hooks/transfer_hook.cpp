#include "layer/hooks/transfer_hook.hpp"

#include "common/pointers.hpp"
#include "layer/hold/holding.hpp"
#include "layer/hold/sending.hpp"
#include "layer/hold/sole_use.hpp"
#include "layer/hold/threads.hpp"
#include "layer/trip/copies.hpp"
#include "layer/trip/operands.hpp"

namespace capgraph::detail {
namespace {

/// A larger one gains little, and the driver may have a quicker way to do it outside a graph.
constexpr std::size_t most_bytes = std::size_t{1} << 20U;

/// Fills in the allocations. Returns false if it must go straight to the driver.
bool find_allocations(HeldTransfer& held) {
  Tape::Transfer& operands = held.operands;
  const AddressRange to{operands.to, operands.bytes};
  const auto target =
      to.bytes <= most_bytes ? plain_allocation(real_driver(), to, held.context) : std::nullopt;
  if (!target) return false;
  operands.to_allocation = *target;
  if (held.kind == Tape::Kind::memset) return true;
  const AddressRange from{operands.from, to.bytes};
  const auto source = plain_allocation(real_driver(), from, held.context);
  if (!source || to.contains(from.begin) || from.contains(to.begin)) return false;
  operands.from_allocation = *source;
  return true;
}

bool hold(HeldTransfer& held) {
  ThreadState* const state = this_thread.state;
  if (state == nullptr || state->innermost_scope() == nullptr) return false;
  Gatherer& gatherer = state->gatherer;
  if (!gatherer.needs_own_send()) return false;
  {
    const InsideLayer inside;
    if (real_driver().ctx_get_current(&held.context) != CUDA_SUCCESS ||
        gatherer.was_on_other_stream(held.stream, held.context) || !find_allocations(held)) {
      return false;
    }
  }
  return gatherer.append(held) ||
         (runs_work(held.stream) && may_hold(*state) && gatherer.begin_segment(held));
}

Outcome hold_or_pass(const DriverCall& call, Tape::Kind kind, const Tape::Transfer& operands) {
  HeldTransfer held{call.stream(), nullptr, kind, operands};
  send_others_before(call, held.stream);
  if (join_device_transfer(call, kind, operands) || hold(held)) {
    return DriverCall::answer(CUDA_SUCCESS);
  }
  before_direct_transfer(call);
  send_own(call.name());
  return handle_transfer(call);
}

std::optional<CUresult> join_blocking(const DriverCall& call, Tape::Kind kind,
                                      const Tape::Transfer& operands) {
  if (join_device_transfer(call, kind, operands)) return CUDA_SUCCESS;
  before_direct_transfer(call);
  return std::nullopt;
}

}  // namespace

Outcome handle_memset(const DriverCall& call, CUdeviceptr to, unsigned char value,
                      std::size_t bytes) {
  return hold_or_pass(call, Tape::Kind::memset, {to, value, bytes, 0, 0});
}

Outcome handle_copy(const DriverCall& call, CUdeviceptr to, CUdeviceptr from, std::size_t bytes) {
  return hold_or_pass(call, Tape::Kind::copy, {to, from, bytes, 0, 0});
}

std::optional<CUresult> join_blocking_memset(const DriverCall& call, CUdeviceptr to,
                                             unsigned char value, std::size_t bytes) {
  return join_blocking(call, Tape::Kind::memset, {to, value, bytes, 0, 0});
}

std::optional<CUresult> join_blocking_device_copy(const DriverCall& call, CUdeviceptr to,
                                                  CUdeviceptr from, std::size_t bytes) {
  return join_blocking(call, Tape::Kind::copy, {to, from, bytes, 0, 0});
}

std::optional<CUresult> join_upload(const DriverCall& call, CUdeviceptr to, const void* from,
                                    std::size_t bytes) {
  return join_host_copy(call, {to, to_address(from), bytes, CopyCall::Direction::upload});
}

std::optional<CUresult> join_download(const DriverCall& call, void* to, CUdeviceptr from,
                                      std::size_t bytes) {
  return join_host_copy(call, {to_address(to), from, bytes, CopyCall::Direction::download});
}

std::optional<CUresult> join_copy(const DriverCall& call, CUdeviceptr to, CUdeviceptr from,
                                  std::size_t bytes) {
  return join_host_copy(call, {to, from, bytes, CopyCall::Direction::either});
}

Outcome handle_transfer(const DriverCall& call) {
  if (!has_copy_on_trial()) return call.pass();
  const CUresult status = call.forward();
  end_trial(status);
  return DriverCall::answer(status);
}

Outcome handle_blocking_upload(const DriverCall& call) {
  const CUresult status = call.forward();
  end_trial(status);
  // A thread often uploads what another then works on.
  note_resting();
  return DriverCall::answer(status);
}

}  // namespace capgraph::detail
