#include "layer/driver/driver_call.hpp"

#include <unwind.h>

namespace capgraph::detail {

void DriverCall::prepare_for_cancellation() noexcept {
  // The C library unwinds a cancelled thread with another copy of the unwinder. The layer's frames
  // use the layer's copy, which aborts unless it has walked a stack before.
  [[maybe_unused]] static const auto started =
      _Unwind_Backtrace([](_Unwind_Context*, void*) { return _URC_END_OF_STACK; }, nullptr);
}

}  // namespace capgraph::detail
