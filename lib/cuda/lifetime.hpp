#pragma once

#include "cuda/context.hpp"

#include <capgraph/detail/host_call.hpp>

#include <chrono>
#include <functional>
#include <memory>

// Ties a host object's life to work on the GPU.
namespace capgraph::detail {

/// Wraps `resource` so that its last owner, who may be a driver thread, hands it to a thread of the
/// library's, where its destructor may call CUDA. Past the start of exit it is leaked instead.
std::shared_ptr<const void> released_elsewhere(std::shared_ptr<const void> resource,
                                               const Context& context);

/// Has that thread call `action`, which must not throw, unless the process exits first.
void call_later(std::function<void()> action, const Context& context,
                std::chrono::milliseconds delay);

/// Holds `resource` until the graph, its clones, its executables and their launches are all gone.
/// A driver thread lets go of it, so its destructor must not call CUDA.
void hold_in_graph(CUgraph graph, std::shared_ptr<const void> resource, Place place);

/// The same, until a stream that isn't capturing has finished its work so far.
/// @param first run at that point, before letting go.
void hold_in_stream(CUstream stream, std::shared_ptr<const void> resource, Place place,
                    HostCall* first = nullptr);

}  // namespace capgraph::detail
