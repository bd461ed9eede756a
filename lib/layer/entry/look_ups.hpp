#pragma once

#include "layer/driver/driver_call.hpp"
#include "layer/driver/next_loader.hpp"

namespace capgraph::detail {

/// Answers `cuGetProcAddress` with the layer's stubs.
[[nodiscard]] Outcome answer_look_up(const DriverCall& call);

/// What answers a dlsym of `symbol`, which is named like a function of the driver.
Dlsym route_driver_name(const char* symbol, const void* caller) noexcept;

}  // namespace capgraph::detail
