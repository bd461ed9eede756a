#pragma once

#include "cuda/owned.hpp"

namespace capgraph::detail {

/// Safe while a capture is open.
/// @throws Error that names the offending node, where the driver does.
OwnedExec instantiate(CUgraph graph, const Context& context, cuuint64_t flags, Place place,
                      CUstream upload_stream = nullptr);

/// Call it before launching a graph whose allocation outlives it. If such an allocation lands on
/// memory left by other graphs' scratch allocations, and its executable is destroyed in flight, the
/// driver gives that memory out again.
void release_idle_graph_memory(const Context& context, Place place);

/// The driver's verdict alone; the caller compares shapes first. A refusal changes nothing.
CUgraphExecUpdateResultInfo try_update(CUgraphExec exec, CUgraph graph) noexcept;

}  // namespace capgraph::detail
