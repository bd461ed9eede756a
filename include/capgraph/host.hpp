#pragma once

#include <capgraph/detail/host_call.hpp>
#include <capgraph/stream_ref.hpp>

#include <cstddef>
#include <memory>

// Exchanges with the host that mean the same eagerly and recorded, and own what they need.
namespace capgraph {
namespace detail {
void on_host(const StreamRef& stream, const std::shared_ptr<HostCall>& call);
}  // namespace detail

/// Copies `host` to the device, as it is now: it may be a temporary. A keyed hit, or another launch
/// of a captured graph, uploads the bytes that were recorded. Outside capture, an upload of over
/// 64 MB waits for the stream, rather than pin a copy of it all.
void upload(StreamRef stream, void* device, const void* host, std::size_t bytes);

/// Copies to ordinary host memory, in stream order and without blocking. `host` must stay valid
/// until then. A keyed hit writes the device's present bytes to the address that was recorded.
///
/// Unless `host` is pinned, this needs a host callback, which costs tens of microseconds. For a
/// result of every step, prefer `HostValue` or pinned memory.
void download(StreamRef stream, void* host, const void* device, std::size_t bytes);

/// Runs `callable()` in stream order, on a driver thread; it must not call CUDA. A keyed hit runs
/// the one that was recorded. What it throws is logged as a warning.
template <class Callable>
void on_host(StreamRef stream, Callable&& callable) {
  detail::on_host(stream, detail::HostCall::make(std::forward<Callable>(callable), stream.place()));
}

/// Records `event` so that it can be waited for, and timed, from outside the body; in a region,
/// from inside it too. It must outlive the call, and no other thread may use it meanwhile.
void record_event(StreamRef stream, cudaEvent_t event);

/// Holds `resource` until the stream's work so far is done; recorded, until no graph or launch of
/// this recording is left. It is then released on a thread that may call CUDA.
void keep_alive(StreamRef stream, std::shared_ptr<const void> resource);

}  // namespace capgraph
