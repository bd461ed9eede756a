#pragma once

#include "common/driver_table.hpp"
#include "tape/launch_attributes.hpp"

#include <capgraph/detail/kernel_call.hpp>
#include <capgraph/place.hpp>

namespace capgraph::detail {

/// All of a launch but its stream and arguments.
struct KernelLaunch {
  KernelRef kernel;
  dim3 grid;
  dim3 block;
  unsigned shared_bytes = 0;
  LaunchAttributes attributes{};

  static KernelLaunch of(KernelRef kernel, const LaunchConfig& config) noexcept {
    return {kernel, config.grid(), config.block(), config.shared_bytes(), LaunchAttributes(config)};
  }

  /// Hands it to the driver. `arguments` and `extra` are as in `cuLaunchKernel`.
  CUresult issue(const Driver& cuda, CUstream stream, CUfunction function, void** arguments,
                 void** extra) const noexcept {
    AttributeList list = attributes.to_driver();
    const CUlaunchConfig config{grid.x,  grid.y,       grid.z, block.x,           block.y,
                                block.z, shared_bytes, stream, list.items.data(), list.count};
    return cuda.launch_kernel(&config, function, arguments, extra);
  }
};

/// How a tape's steps reach the driver.
struct TapeDriver {
  const Driver& cuda;
  CUfunction (*find)(KernelRef, Place);
  Place place{};

  /// It may throw.
  [[nodiscard]] CUfunction function_of(KernelRef kernel) const { return find(kernel, place); }
};

}  // namespace capgraph::detail
