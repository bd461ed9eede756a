#pragma once

#include "common/kernel_info.hpp"
#include "cuda/driver.hpp"

#include <capgraph/detail/kernel_call.hpp>
#include <capgraph/launch_config.hpp>

namespace capgraph::detail {

/// The kernel's code in the current context.
CUfunction function_of(KernelRef kernel, Place place);

/// @throws Error unless the kernel takes this many arguments, of these sizes.
void check_arguments(CUfunction function, const Arguments& arguments, Place place);

/// The `__cluster_dims__` that it was compiled with; zeros for none.
dim3 required_cluster(CUfunction function, Place place);

}  // namespace capgraph::detail
