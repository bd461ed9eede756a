#pragma once

#include "layer/driver/driver_call.hpp"

// Which devices a call concerns. A thread that is stuck on one device's full queue must not hold up
// a call about another. These are asked only while some launch is held.
namespace capgraph::detail {

/// The current one, and those that own this memory. A blocking copy may wait for their default
/// streams.
[[nodiscard]] DeviceSet devices_of_memory(const DriverCall& call, CUdeviceptr address);
[[nodiscard]] DeviceSet devices_of_copy(const DriverCall& call, CUdeviceptr to, CUdeviceptr from);
[[nodiscard]] DeviceSet devices_of_upload(const DriverCall& call, CUdeviceptr to, const void* from);
[[nodiscard]] DeviceSet devices_of_download(const DriverCall& call, void* to, CUdeviceptr from);
[[nodiscard]] DeviceSet devices_of_copy_2d(const DriverCall& call, const CUDA_MEMCPY2D* copy);
[[nodiscard]] DeviceSet devices_of_copy_3d(const DriverCall& call, const CUDA_MEMCPY3D* copy);

/// Those whose kernels could be using it.
[[nodiscard]] DeviceSet devices_of_free(const DriverCall& call, CUdeviceptr address);
[[nodiscard]] Outcome handle_peer_access(const DriverCall& call);

/// None if the call only grants access.
[[nodiscard]] DeviceSet devices_losing_access(const DriverCall& call, CUdeviceptr address,
                                              std::size_t bytes, const CUmemAccessDesc* rights,
                                              std::size_t count);

/// Null means the current context.
[[nodiscard]] DeviceSet device_of_context(const DriverCall& call, CUcontext context);

[[nodiscard]] inline DeviceSet every_device(const DriverCall& /*call*/) { return DeviceSet::all(); }

}  // namespace capgraph::detail
