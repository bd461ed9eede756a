#pragma once

#include "cuda/driver.hpp"

#include <capgraph/detail/kernel_call.hpp>
#include <capgraph/launch_config.hpp>

#include <cstddef>

// Hands one operation to the driver, past the tape and past the interception shim.
namespace capgraph::detail {

void issue_kernel(CUstream stream, const LaunchConfig& config, KernelRef kernel,
                  void* const* arguments, Place place);
void issue_copy(CUstream stream, CUdeviceptr to, CUdeviceptr from, std::size_t bytes, Place place);
void issue_memset(CUstream stream, CUdeviceptr to, unsigned char value, std::size_t bytes,
                  Place place);

}  // namespace capgraph::detail
