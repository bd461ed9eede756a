#include "layer/gpu/trip_kernels.hpp"

#include <cstdio>

namespace test {
namespace {

__constant__ unsigned step;
__device__ unsigned sum;

__global__ void print_kernel(unsigned value) { std::printf("device %u\n", value); }

__global__ void fault_kernel(unsigned* target, bool faults) {
  if (faults) *target = 1;
}

__global__ void add_constant_kernel() { sum += step; }

}  // namespace

void print_on_device(unsigned value) { print_kernel<<<1, 1>>>(value); }
void fault_if(bool faults) { fault_kernel<<<1, 1>>>(nullptr, faults); }
void add_constant() { add_constant_kernel<<<1, 1>>>(); }
void write_constant(unsigned value) { cudaMemcpyToSymbol(step, &value, sizeof value); }

unsigned read_sum() {
  unsigned value = 0;
  cudaMemcpyFromSymbol(&value, sum, sizeof value);
  return value;
}

}  // namespace test
