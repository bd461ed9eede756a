#pragma once

#include "layer/driver/driver_call.hpp"

namespace capgraph::detail {

/// Has `handle` deal with the call, and notes its time and its site for a report.
[[nodiscard]] Outcome watch(const DriverCall& call, Outcome (*handle)(const DriverCall&));

}  // namespace capgraph::detail
