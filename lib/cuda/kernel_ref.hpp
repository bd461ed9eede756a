#pragma once

#include "cuda/driver.hpp"

#include <capgraph/detail/kernel_call.hpp>
#include <capgraph/launch_config.hpp>

#include <array>

namespace capgraph::detail {

/// The kernel's code in the current context.
CUfunction function_of(KernelRef kernel, Place place);

/// @throws Error unless the kernel takes this many arguments, of these sizes.
void check_arguments(CUfunction function, const Arguments& arguments, Place place);

/// The `__cluster_dims__` that it was compiled with; zeros for none.
dim3 required_cluster(CUfunction function, Place place);

inline bool same(dim3 a, dim3 b) { return a.x == b.x && a.y == b.y && a.z == b.z; }

/// A configuration's attributes, as the driver takes them.
struct LaunchAttributes {
  explicit LaunchAttributes(const LaunchConfig& config) noexcept;
  std::array<CUlaunchAttribute, 4> items;
  unsigned count = 0;
};

}  // namespace capgraph::detail
