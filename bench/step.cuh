#pragma once

namespace bench {

__device__ inline void step(unsigned* data, unsigned value, unsigned size) {
  const unsigned i = (blockIdx.x * blockDim.x) + threadIdx.x;
  if (i < size) data[i] = (data[i] * 3) + value;
}

}  // namespace bench
