#pragma once

#include "graph/nodes.hpp"

#include <functional>

namespace capgraph::detail {

/// An update pairs nodes starting from those that nothing follows, in an order that can't be read:
/// for a capture, the order of its last joins. That matters if two of them look alike to the driver
/// and differ in what an update ignores.
///
/// @param mark_of a hash of what an update ignores in the node at a position.
/// @returns all such exits of the graph if it matters, and none if not.
std::vector<CUgraphNode> confusable_exits(const std::vector<CUgraphNode>& nodes,
                                          const std::function<std::size_t(std::size_t)>& mark_of,
                                          Place place);

}  // namespace capgraph::detail
