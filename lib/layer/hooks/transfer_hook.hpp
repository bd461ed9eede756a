#pragma once

#include "layer/driver/driver_call.hpp"

// A small memset or copy within the device is held with the launches round it, if the driver is
// sure to accept it. Libraries make many between their kernels, and each would cut a segment.
namespace capgraph::detail {

[[nodiscard]] Outcome handle_memset(const DriverCall& call, CUdeviceptr to, unsigned char value,
                                    std::size_t bytes);
[[nodiscard]] Outcome handle_copy(const DriverCall& call, CUdeviceptr to, CUdeviceptr from,
                                  std::size_t bytes);

}  // namespace capgraph::detail
