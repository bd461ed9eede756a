#pragma once

#include "layer/driver/driver_call.hpp"

// What stream capture would make of each kind of call. These tell the thread's
// `RecordabilityCheck`, and are called only while it has one.
namespace capgraph::detail {

void check_forbidden(const DriverCall& call);
void check_work(const DriverCall& call);
void check_extended_launch(const DriverCall& call, const CUlaunchConfig* config);
void check_copy(const DriverCall& call, CUdeviceptr to, CUdeviceptr from);
void check_upload(const DriverCall& call, CUdeviceptr to, const void* from);
void check_download(const DriverCall& call, void* to, CUdeviceptr from);
void check_copy_2d(const DriverCall& call, const CUDA_MEMCPY2D* copy);
void check_copy_3d(const DriverCall& call, const CUDA_MEMCPY3D* copy);
void check_free(const DriverCall& call, CUdeviceptr address);
void check_event_record(const DriverCall& call, CUevent event);
void check_stream_join(const DriverCall& call, CUstream stream, CUevent event);

/// A handler, since the check needs the address that the call returns.
[[nodiscard]] Outcome handle_stream_allocation(const DriverCall& call, CUdeviceptr* address);

}  // namespace capgraph::detail
