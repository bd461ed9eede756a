// The one file whose launches go through the shim; see CMakeLists.txt.

#include "kernels.hpp"
#include "step.cuh"

namespace bench {
namespace {

// nvcc puts a launch's call of the runtime beside the kernel, so this file needs one of its own.
__global__ void intercepted_step_kernel(unsigned* data, unsigned value, unsigned size) {
  step(data, value, size);
}

}  // namespace

void Chain::intercepted(unsigned iteration) const {
  for (unsigned i = 0; i < length; ++i)
    intercepted_step_kernel<<<blocks, threads, 0, stream>>>(data, argument(i, iteration), words);
}

}  // namespace bench
