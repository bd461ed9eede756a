#pragma once

#include "cuda/driver.hpp"

#include <cstddef>
#include <vector>

namespace capgraph::detail {

/// A kernel node's arguments, each as its bytes, whether they were passed one by one or packed.
std::vector<std::vector<std::byte>> arguments_of(const CUDA_KERNEL_NODE_PARAMS& kernel,
                                                 Place place);

}  // namespace capgraph::detail
