#pragma once

#include <capgraph/detail/host_call.hpp>
#include <capgraph/stream_ref.hpp>

#include <memory>

namespace capgraph::detail {

/// Runs `call` in stream order, whether or not the stream is capturing.
/// @param owner keeps `call` alive. A driver thread lets go of it.
void enqueue_host_call(const StreamRef& stream, HostCall& call, std::shared_ptr<const void> owner);

}  // namespace capgraph::detail
