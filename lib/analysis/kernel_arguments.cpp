#include "analysis/kernel_arguments.hpp"

#include "cuda/function.hpp"
#include "cuda/memory.hpp"

#include <algorithm>

namespace capgraph::detail {

std::vector<std::vector<std::byte>> arguments_of(const CUDA_KERNEL_NODE_PARAMS& kernel,
                                                 Place place) {
  const std::byte* packed = nullptr;
  std::size_t packed_size = 0;
  for (void** option = kernel.extra; option != nullptr && *option != nullptr; option += 2) {
    if (to_address(option[0]) == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT) {
      packed = static_cast<const std::byte*>(option[1]);
    } else if (to_address(option[0]) == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT) {
      packed_size = *static_cast<const std::size_t*>(option[1]);
    }
  }

  std::vector<std::vector<std::byte>> arguments;
  for (const auto& [offset, size] : parameters_of(kernel.func, place)) {
    std::vector<std::byte> bytes(size);
    if (kernel.kernelParams != nullptr) {
      std::copy_n(static_cast<const std::byte*>(kernel.kernelParams[arguments.size()]), size,
                  bytes.data());
    } else if (packed != nullptr && offset < packed_size) {
      std::copy_n(packed + offset, std::min(size, packed_size - offset), bytes.data());
    }
    arguments.push_back(std::move(bytes));
  }
  return arguments;
}

}  // namespace capgraph::detail
