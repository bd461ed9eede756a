#pragma once

#include "analysis/driver_graph.hpp"

#include <capgraph/graph_view.hpp>

namespace capgraph::detail {

CUgraphConditionalHandle create_condition(CUgraph graph, std::optional<unsigned> initial,
                                          const Context& context, Place place);

/// Adds one node, and notes its empty bodies in `bodies`.
CUgraphNode add_conditional_node(CUgraph graph, const Links& after, ConditionalType type,
                                 CUgraphConditionalHandle condition, unsigned body_count,
                                 Bodies& bodies, const Context& context, Place place);

}  // namespace capgraph::detail
