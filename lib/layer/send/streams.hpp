#pragma once

#include "layer/send/stream_state.hpp"

#include <functional>
#include <memory>

// All the streams that the layer knows, and the memory limit that their executables share.
namespace capgraph::detail {

/// For a stream that isn't capturing. Null if it doesn't belong to the current context, `context`.
[[nodiscard]] std::shared_ptr<StreamState> find_stream(CUstream handle, CUcontext context);

/// Asking the driver about a stream would invalidate its capture, so what matters is noted here.
/// @param legacy_streams the devices whose legacy stream it synchronises with.
void note_stream_created(CUstream handle, DeviceSet legacy_streams);

/// Whether it synchronises with that device's legacy stream. One that wasn't noted is taken to,
/// which can only make the layer send more.
[[nodiscard]] bool is_blocking(CUstream handle, CUdevice device) noexcept;

/// Call it just before the stream goes; with the per-thread one, when its thread ends.
void note_stream_destroyed(CUstream handle);

/// Ahead of the end of some context. Nothing new is held for them, and the caller releases them.
[[nodiscard]] std::vector<std::shared_ptr<StreamState>> close_all_streams();

void drop_executables_if(DeviceSet devices,
                         const std::function<bool(const SegmentGraph&)>& matches);

/// Also forgives what their building has cost.
void drop_all_executables();

/// What the layer's pinned memory leaves of the limit.
[[nodiscard]] std::size_t memory_limit() noexcept;
void set_memory_limit(std::size_t bytes) noexcept;

/// Drops the least recently used executables until the rest fit, or are of streams that are
/// sending.
void enforce_memory_limit() noexcept;

}  // namespace capgraph::detail
