#pragma once

#include "capture/detached_capture.hpp"

namespace capgraph::detail {

/// Adds the kernels that read the value, the conditional nodes and their bodies.
/// @returns the last node.
CUgraphNode add_branching(const Branching& branching, const Destination& to, const Links& after);

}  // namespace capgraph::detail
