#pragma once

#include "analysis/driver_graph.hpp"

#include <utility>

namespace capgraph::detail {

/// Nodes, each with a hash of what an update ignores in it.
using Marks = std::vector<std::pair<CUgraphNode, std::size_t>>;

/// An update pairs nodes starting from those that nothing follows, in an order that can't be read:
/// for a capture, the order of its last joins. That matters if two of them look alike to the driver
/// and differ in what an update ignores.
///
/// @returns all such leaves of the graph if it matters, and none if not.
std::vector<CUgraphNode> ambiguous_leaves(const std::vector<CUgraphNode>& nodes, const Marks& marks,
                                          Place place);

}  // namespace capgraph::detail
