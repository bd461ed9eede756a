#pragma once

#include "analysis/driver_graph.hpp"

namespace capgraph::detail {

/// The size of all its kernels' arguments, those of inner graphs included. An executable keeps a
/// copy of them on the device, and another on the host.
[[nodiscard]] std::size_t argument_bytes(CUgraph graph, const Bodies& bodies, Place place);

}  // namespace capgraph::detail
