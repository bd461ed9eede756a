#include "layer/gpu/kernels.hpp"

#include <thrust/execution_policy.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>
#include <thrust/transform.h>

namespace test {
namespace {

__device__ unsigned long long nanoseconds() {
  unsigned long long now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

struct Scramble {
  unsigned salt;
  __host__ __device__ unsigned operator()(unsigned value) const {
    return (value + salt) * 2654435761U;
  }
};

}  // namespace

__global__ void meet_kernel(volatile unsigned* mine, const volatile unsigned* other,
                            unsigned* met) {
  *mine = 1;
  __threadfence();
  const unsigned long long start = nanoseconds();
  while (*other == 0) {
    if (nanoseconds() - start > 2'000'000'000) return;
  }
  atomicAdd(met, 1);
}

__global__ void timed_kernel(unsigned microseconds, unsigned long long* ended) {
  const unsigned long long start = nanoseconds();
  while (nanoseconds() - start < 1000ULL * microseconds) {
  }
  if (threadIdx.x == 0) atomicMax(ended, nanoseconds());
}

void thrust_scramble(cudaStream_t stream, unsigned* values, unsigned count, unsigned salt) {
  thrust::transform(thrust::cuda::par_nosync.on(stream), values, values + count, values,
                    Scramble{salt});
}

void thrust_sort(cudaStream_t stream, unsigned* values, unsigned count) {
  thrust::sort(thrust::cuda::par.on(stream), values, values + count);
}

unsigned thrust_sum(cudaStream_t stream, const unsigned* values, unsigned count) {
  return thrust::reduce(thrust::cuda::par.on(stream), values, values + count);
}

}  // namespace test
