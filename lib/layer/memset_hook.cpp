#include "layer/memset_hook.hpp"

#include "cuda/memory.hpp"
#include "layer/holding.hpp"
#include "layer/threads.hpp"

namespace capgraph::detail {

bool hold_memset(const DriverCall& call) {
  ThreadTape* const tape = this_thread.tape;
  if (tape == nullptr || tape->scopes().innermost() == nullptr || !tape->is_in_burst())
    return false;
  HeldMemset held{call.stream()};
  const auto to = call.argument<CUdeviceptr>(0);
  const auto bytes = call.argument<std::size_t>(2);
  {
    const InsideLayer inside;
    if (driver().ctx_get_current(&held.context) != CUDA_SUCCESS ||
        tape->was_on_other_stream(held.stream, held.context)) {
      return false;
    }
    const std::optional<unsigned long long> allocation =
        plain_allocation({to, bytes}, held.context);
    if (!allocation) return false;
    held.operands = {to, call.argument<unsigned char>(1), bytes, *allocation, 0};
  }
  send_others_before(held.stream);
  return tape->append(held) ||
         (runs_work(held.stream) && may_hold(*tape) && tape->begin_segment(held));
}

}  // namespace capgraph::detail
