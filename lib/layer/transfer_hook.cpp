#include "layer/transfer_hook.hpp"

#include "common/pointers.hpp"
#include "layer/holding.hpp"
#include "layer/threads.hpp"

namespace capgraph::detail {
namespace {

/// A larger one gains little, and the driver may have a quicker way to do it outside a graph.
constexpr std::size_t most_bytes = std::size_t{1} << 20U;

/// Fills in the kind and the operands. Returns false if it must go straight to the driver.
bool read_transfer(const DriverCall& call, HeldTransfer& held) {
  const AddressRange to{call.argument<CUdeviceptr>(0), call.argument<std::size_t>(2)};
  const auto target =
      to.bytes <= most_bytes ? plain_allocation(real_driver(), to, held.context) : std::nullopt;
  if (!target) return false;
  if (call.rule().hook == CallRule::Hook::memset) {
    held.kind = Tape::Kind::memset;
    held.operands = {to.begin, call.argument<unsigned char>(1), to.bytes, *target, 0};
    return true;
  }
  const AddressRange from{call.argument<CUdeviceptr>(1), to.bytes};
  const auto source = plain_allocation(real_driver(), from, held.context);
  if (!source || to.contains(from.begin) || from.contains(to.begin)) return false;
  held.kind = Tape::Kind::copy;
  held.operands = {to.begin, from.begin, to.bytes, *target, *source};
  return true;
}

}  // namespace

bool hold_transfer(const DriverCall& call) {
  ThreadTape* const tape = this_thread.tape;
  if (tape == nullptr || tape->scopes().innermost() == nullptr || !tape->needs_own_send()) {
    return false;
  }
  HeldTransfer held{call.stream()};
  {
    const InsideLayer inside;
    if (real_driver().ctx_get_current(&held.context) != CUDA_SUCCESS ||
        tape->was_on_other_stream(held.stream, held.context) || !read_transfer(call, held)) {
      return false;
    }
  }
  send_others_before(held.stream);
  return tape->append(held) ||
         (runs_work(held.stream) && may_hold(*tape) && tape->begin_segment(held));
}

}  // namespace capgraph::detail
