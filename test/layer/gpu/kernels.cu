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

__device__ __noinline__ unsigned sum_up_to(unsigned depth) {  // NOLINT(misc-no-recursion)
  volatile unsigned frame[32];                                // NOLINT(modernize-avoid-c-arrays)
  frame[depth % 32] = depth;
  const unsigned below = depth == 0 ? 0 : sum_up_to(depth - 1);
  return below + frame[depth % 32];
}

struct Many {
  unsigned values[2048];  // NOLINT(modernize-avoid-c-arrays)
};

__global__ void add_last_kernel(unsigned* cell, const __grid_constant__ Many many) {
  *cell += many.values[2047];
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

__global__ void await_kernel(const volatile unsigned* flag, unsigned* gave_up) {
  const unsigned long long start = nanoseconds();
  while (threadIdx.x == 0 && *flag == 0 && nanoseconds() - start < 500'000'000) {
  }
  if (threadIdx.x == 0 && *flag == 0) *gave_up = 1;
  __syncthreads();
}

__global__ void timed_kernel(unsigned microseconds, unsigned long long* ended) {
  const unsigned long long start = nanoseconds();
  while (nanoseconds() - start < 1000ULL * microseconds) {
  }
  if (threadIdx.x == 0) atomicMax(ended, nanoseconds());
}

__global__ void recursive_kernel(unsigned* cell, unsigned depth) { *cell += sum_up_to(depth); }

void add_last_of_many(cudaStream_t stream, unsigned* cell, unsigned value) {
  Many many{};
  many.values[2047] = value;
  add_last_kernel<<<1, 1, 0, stream>>>(cell, many);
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
