#pragma once

#include "layer/driver_call.hpp"

namespace capgraph::detail {

/// Holds a small memset or copy within the device with the launches round it, if the driver is sure
/// to accept it. Libraries make many between their kernels, and each would cut a segment.
/// @returns whether it did.
[[nodiscard]] bool hold_transfer(const DriverCall& call);

}  // namespace capgraph::detail
