#pragma once

#include "layer/driver/driver_call.hpp"

// Points each object's references to the driver at the layer's stubs. The loader has bound them as
// it would without the layer, which exports none of the driver's names. So a library keeps its own
// definitions of those names, and a weak reference stays null.
namespace capgraph::detail {

/// Handles the first call through a slot that couldn't be bound when its object was loaded.
[[nodiscard]] Outcome bind_late(const DriverCall& call);

}  // namespace capgraph::detail
