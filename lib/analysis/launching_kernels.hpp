#pragma once

#include "analysis/driver_graph.hpp"

// With dynamic parallelism, a kernel launches kernels. In a graph, only a kernel that follows it
// waits for those: the graph's end, and so the stream's later work, doesn't.
namespace capgraph::detail {

/// Puts a kernel that does nothing after each node that needs one. Doing it twice changes nothing.
void follow_launching_kernels(CUgraph graph, const Context& context, Place place);

/// Whether that has ever found such a kernel. Until then, a graph for an update needn't be
/// searched, since the driver refuses to update any other kernel to one of these.
[[nodiscard]] bool has_met_launching_kernel() noexcept;

}  // namespace capgraph::detail
