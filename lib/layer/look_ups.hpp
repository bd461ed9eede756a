#pragma once

#include "layer/driver_call.hpp"

namespace capgraph::detail {

/// Answers `cuGetProcAddress` with the layer's stubs. Look-ups by dlsym come through
/// `route_driver_name`.
[[nodiscard]] Outcome answer_look_up(const DriverCall& call);

}  // namespace capgraph::detail
