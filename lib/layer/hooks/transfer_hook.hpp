#pragma once

#include "layer/driver/driver_call.hpp"

// A small memset or copy within the device is held with the launches round it, if the driver is
// sure to accept it. Libraries make many between their kernels, and each would cut a segment.
namespace capgraph::detail {

[[nodiscard]] Outcome handle_memset(const DriverCall& call, CUdeviceptr to, unsigned char value,
                                    std::size_t bytes);
[[nodiscard]] Outcome handle_copy(const DriverCall& call, CUdeviceptr to, CUdeviceptr from,
                                  std::size_t bytes);

// The blocking forms of those; see trip/copies.hpp.
[[nodiscard]] std::optional<CUresult> join_blocking_memset(const DriverCall& call, CUdeviceptr to,
                                                           unsigned char value, std::size_t bytes);
[[nodiscard]] std::optional<CUresult> join_blocking_device_copy(const DriverCall& call,
                                                                CUdeviceptr to, CUdeviceptr from,
                                                                std::size_t bytes);

// Copies to and from the host, blocking or not; see trip/copies.hpp.
[[nodiscard]] std::optional<CUresult> join_upload(const DriverCall& call, CUdeviceptr to,
                                                  const void* from, std::size_t bytes);
[[nodiscard]] std::optional<CUresult> join_download(const DriverCall& call, void* to,
                                                    CUdeviceptr from, std::size_t bytes);
[[nodiscard]] std::optional<CUresult> join_copy(const DriverCall& call, CUdeviceptr to,
                                                CUdeviceptr from, std::size_t bytes);

// For those that didn't join.
[[nodiscard]] Outcome handle_transfer(const DriverCall& call);
[[nodiscard]] Outcome handle_blocking_upload(const DriverCall& call);

}  // namespace capgraph::detail
