#include "kernels.hpp"
#include "step.cuh"

#include <capgraph/launch.hpp>
#include <capgraph/programmatic.cuh>

#include <array>

namespace bench {
namespace {

__device__ unsigned long long nanoseconds() {
  unsigned long long now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__global__ void slow_step_kernel(unsigned* data, unsigned value, unsigned microseconds) {
  for (const unsigned long long start = nanoseconds();
       nanoseconds() - start < 1000ULL * microseconds;) {
  }
  step(data, value, words);
}

template <unsigned Offset>
__global__ void varied_step_kernel(unsigned* data, unsigned value) {
  step(data, value + Offset, words);
}

}  // namespace

void varied_step(cudaStream_t stream, unsigned* data, unsigned value, unsigned which) {
  const std::array kernels = {varied_step_kernel<0>, varied_step_kernel<1>, varied_step_kernel<2>,
                              varied_step_kernel<3>};
  kernels.at(which % 4)<<<blocks, threads, 0, stream>>>(data, value);
}

__global__ void step_kernel(unsigned* data, unsigned value, unsigned size) {
  step(data, value, size);
}

__global__ void programmatic_step_kernel(unsigned* data, unsigned value, unsigned size) {
  capgraph::wait_for_previous();
  step(data, value, size);
}

__global__ void count_down_kernel(int* left) { --*left; }

void slow_step(cudaStream_t stream, unsigned* data, unsigned value, unsigned microseconds) {
  slow_step_kernel<<<blocks, threads, 0, stream>>>(data, value, microseconds);
}

void Chain::plain(unsigned iteration) const {
  for (unsigned i = 0; i < length; ++i) {
    step_kernel<<<grid(i, iteration), threads, 0, stream>>>(data, argument(i, iteration), words);
  }
}

void Chain::launch(unsigned iteration) const {
  for (unsigned i = 0; i < length; ++i) {
    capgraph::launch(stream, {grid(i, iteration), threads}, step_kernel, data,
                     argument(i, iteration), words);
  }
}

}  // namespace bench
