#pragma once

#include "common/call_facts.hpp"
#include "layer/driver/driver_call.hpp"

// What the calls that a report lists do. These are asked only while calls are watched.
namespace capgraph::detail {

template <CallKind Kind, bool Waits = false>
[[nodiscard]] CallFacts facts_of(const DriverCall& /*call*/) {
  return {Kind, Waits};
}

[[nodiscard]] CallFacts facts_of_copy(const DriverCall& call, CUdeviceptr to, CUdeviceptr from,
                                      std::size_t bytes);
[[nodiscard]] CallFacts facts_of_upload(const DriverCall& call, CUdeviceptr to, const void* from,
                                        std::size_t bytes);
[[nodiscard]] CallFacts facts_of_download(const DriverCall& call, void* to, CUdeviceptr from,
                                          std::size_t bytes);
[[nodiscard]] CallFacts facts_of_device_copy(const DriverCall& call, CUdeviceptr to,
                                             CUdeviceptr from, std::size_t bytes);
[[nodiscard]] CallFacts facts_of_copy_2d(const DriverCall& call, const CUDA_MEMCPY2D* copy);
[[nodiscard]] CallFacts facts_of_copy_3d(const DriverCall& call, const CUDA_MEMCPY3D* copy);
[[nodiscard]] CallFacts facts_of_memset(const DriverCall& call, CUdeviceptr to, unsigned char value,
                                        std::size_t bytes);

}  // namespace capgraph::detail
