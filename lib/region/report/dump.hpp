#pragma once

#include "analysis/driver_graph.hpp"

namespace capgraph::detail {

/// With `CAPGRAPH_DUMP=DIR`, draws the graph into a new file there. A failure only warns, once.
void dump_if_asked(CUgraph graph, const Bodies& bodies, Place region);

}  // namespace capgraph::detail
