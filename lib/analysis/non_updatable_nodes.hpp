#pragma once

#include "analysis/graph_analysis.hpp"

namespace capgraph::detail {

/// The driver refuses to update a copy of several rows (even unchanged), a memset of several rows
/// whose size changes, and a memset of memory that the graph allocates. It botches a new size
/// for a 16-bit memset. This has a kernel do the work of each such node whose memory a kernel of
/// this device can reach.
/// @param priority that of the stream which the graph is for.
void replace_non_updatable_nodes(CUgraph graph, const GraphAnalysis& found, const Context& context,
                                 int priority, Place place);

}  // namespace capgraph::detail
