#include "expect.hpp"
#include "kernels.hpp"

namespace {

__global__ void add(int* sum, int value) { *sum += value; }

}  // namespace

void count_up(cudaStream_t stream, int* sum, int count) {
  for (int i = 0; i < count; ++i) add<<<1, 1, 0, stream>>>(sum, 1);
}

int* new_sum() {
  int* sum = nullptr;
  EXPECT(cudaMalloc(&sum, sizeof *sum) == cudaSuccess);
  take(sum);
  return sum;
}

int take(int* sum) {
  int value = 0;
  EXPECT(cudaDeviceSynchronize() == cudaSuccess);
  EXPECT(cudaMemcpy(&value, sum, sizeof value, cudaMemcpyDeviceToHost) == cudaSuccess);
  EXPECT(cudaMemset(sum, 0, sizeof value) == cudaSuccess);
  EXPECT(cudaDeviceSynchronize() == cudaSuccess);
  return value;
}
