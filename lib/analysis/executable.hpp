#pragma once

#include "cuda/owned_exec.hpp"

namespace capgraph::detail {

/// Safe while a capture is open.
/// @throws Error that names the offending node, where the driver does.
OwnedExec instantiate(CUgraph graph, const Context& context, cuuint64_t flags, Place place,
                      CUstream upload_stream = nullptr);

/// The event that an `OwnedExec` of this graph needs, or none. A null graph is an unknown one.
OwnedEvent launch_event_for(CUgraph graph, const Context& context, Place place);

/// The driver's verdict alone; the caller compares shapes first. A refusal changes nothing.
CUgraphExecUpdateResultInfo try_update(CUgraphExec exec, CUgraph graph) noexcept;

}  // namespace capgraph::detail
