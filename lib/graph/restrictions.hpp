#pragma once

#include "analysis/driver_graph.hpp"

// Puts into words what CUDA won't do to a graph, where its own error says only "invalid".
namespace capgraph::detail {

/// @param action completes "the graph can't ...".
void require_clonable(CUgraph graph, const char* action, Place place);

/// `check`, for a call that removes a node or an edge.
void check_removal(CUresult status, CUgraph graph, const char* call, Place place);

/// @throws Error that names a node on the cycle, if the graph has one.
void require_acyclic(CUgraph graph, const Bodies& bodies, Place place);

}  // namespace capgraph::detail
