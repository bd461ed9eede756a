#include "layer/hooks/transfer_hook.hpp"

#include "common/pointers.hpp"
#include "layer/hold/holding.hpp"
#include "layer/hold/sending.hpp"
#include "layer/hold/threads.hpp"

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
  if (hold(held)) return DriverCall::answer(CUDA_SUCCESS);
  send_own(call.name());
  return call.pass();
}

}  // namespace

Outcome handle_memset(const DriverCall& call, CUdeviceptr to, unsigned char value,
                      std::size_t bytes) {
  return hold_or_pass(call, Tape::Kind::memset, {to, value, bytes, 0, 0});
}

Outcome handle_copy(const DriverCall& call, CUdeviceptr to, CUdeviceptr from, std::size_t bytes) {
  return hold_or_pass(call, Tape::Kind::copy, {to, from, bytes, 0, 0});
}

}  // namespace capgraph::detail
