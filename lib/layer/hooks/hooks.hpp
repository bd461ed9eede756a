#pragma once

#include "layer/driver/driver_call.hpp"

namespace capgraph::detail {

/// Does what the call's rule asks for. Every call that the layer sees starts here.
[[nodiscard]] Outcome handle(const DriverCall& call);

}  // namespace capgraph::detail
