// The one file whose launches go through the shim; see CMakeLists.txt.

#include "kernels.hpp"
#include "step.cuh"

namespace bench {

// nvcc puts a launch's call of the runtime beside the kernel, so this file needs one of its own.
// It is otherwise step_kernel's twin, down to the length of its name.
__global__ void twin_kernel(unsigned* data, unsigned value, unsigned size) {
  step(data, value, size);
}

void Chain::intercepted(unsigned iteration) const {
  for (unsigned i = 0; i < length; ++i) {
    twin_kernel<<<grid(i, iteration), threads, 0, stream>>>(data, argument(i, iteration), words);
  }
}

}  // namespace bench
