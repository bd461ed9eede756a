#pragma once

#include "layer/driver_call.hpp"

namespace capgraph::detail {

/// Holds a kernel launch of any of the driver's three forms, or lets it through.
[[nodiscard]] Outcome handle_launch(const DriverCall& call);

}  // namespace capgraph::detail
