#include "support/kernels.hpp"

#include <cooperative_groups.h>

namespace test {
namespace {

__device__ void fold_once(unsigned* cell, unsigned value) {
  if (blockIdx.x == 0 && threadIdx.x == 0) *cell = (*cell * 31) + value;
}

}  // namespace

__global__ void mix_kernel(unsigned* cell, unsigned value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  value += 100000 * (cooperative_groups::this_cluster().num_blocks() - 1);
#endif
  fold_once(cell, value + (1000 * (gridDim.x - 1)));
}

__global__ void product_kernel(unsigned* cell, unsigned a, unsigned b) { fold_once(cell, a * b); }

__global__ void absorb_kernel(unsigned* cell, const unsigned* source) { fold_once(cell, *source); }

__global__ void count_kernel(unsigned* cell) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  fold_once(cell, __clusterGridDimInClusters().x);
#else
  fold_once(cell, gridDim.x);
#endif
}

void mix(cudaStream_t stream, unsigned* cell, unsigned value, unsigned blocks, unsigned threads) {
  mix_kernel<<<blocks, threads, 0, stream>>>(cell, value);
}

void product(cudaStream_t stream, unsigned* cell, unsigned a, unsigned b) {
  product_kernel<<<1, 1, 0, stream>>>(cell, a, b);
}

void absorb(cudaStream_t stream, unsigned* cell, const unsigned* source) {
  absorb_kernel<<<1, 1, 0, stream>>>(cell, source);
}

void count(cudaStream_t stream, unsigned* cell, unsigned blocks) {
  count_kernel<<<blocks, 1, 0, stream>>>(cell);
}

void foreign_mix(cudaStream_t stream, unsigned* cell, unsigned value) {
  // The shim passes on what has an attribute that it doesn't know. This one changes nothing.
  cudaLaunchAttribute attribute{};
  attribute.id = cudaLaunchAttributeAccessPolicyWindow;
  const cudaLaunchConfig_t config{1, 1, 0, stream, &attribute, 1};
  cudaLaunchKernelEx(&config, mix_kernel, cell, value);
}

bool has_clusters() {
  int supported = 0;
  return cudaDeviceGetAttribute(&supported, cudaDevAttrClusterLaunch, 0) == cudaSuccess &&
         supported != 0;
}

}  // namespace test
