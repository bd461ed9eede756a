#pragma once

#include "layer/driver_call.hpp"

namespace capgraph::detail {

/// Holds a call of `cuMemsetD8Async` with the launches round it, if the driver is sure to accept
/// it. Libraries clear a workspace before many of their kernels, and each would cut a segment.
/// @returns whether it did.
[[nodiscard]] bool hold_memset(const DriverCall& call);

}  // namespace capgraph::detail
