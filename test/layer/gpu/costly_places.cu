// A program that knows nothing of capgraph. For each line that a report should name, it prints how
// that row starts, a tab, and the call.

#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <thrust/execution_policy.h>
#include <thrust/reduce.h>

#include <cstdio>
#include <map>
#include <string>

#define NAMED(name, call) ((call), calls[__LINE__] = (name))

namespace {

__device__ float total;

__global__ void add_one(float* values) { values[threadIdx.x] += 1; }

}  // namespace

int main() {
  std::map<int, std::string> calls;
  float* values = nullptr;
  cudaMalloc(&values, 32 * sizeof(float));
  cudaMemset(values, 0, 32 * sizeof(float));
  cublasHandle_t blas = nullptr;
  cublasCreate(&blas);
  cudaStream_t other = nullptr;
  cudaStreamCreate(&other);
  float result = 0;
  const auto advance = [&] { add_one<<<1, 32>>>(values); };
  for (int pass = 0; pass < 1000; ++pass) {
    advance();
    NAMED("cublasSdot (4 B, device to host)", cublasSdot(blas, 32, values, 1, values, 1, &result));
    advance();
    NAMED("thrust::reduce (4 B, device to host)",
          thrust::reduce(thrust::device, values, values + 32));
    advance();
    NAMED("cudaMemcpyToSymbol (4 B, host to device)", cudaMemcpyToSymbol(total, &result, 4));
    advance();
    NAMED("cudaMemcpy (4 B, device to host)", cudaMemcpy(&result, values, 4, cudaMemcpyDefault));
    advance();
    NAMED("cudaLaunchKernel: a launch on another stream", (add_one<<<1, 32, 0, other>>>(values)));
    NAMED("cudaDeviceSynchronize", cudaDeviceSynchronize());
  }
  for (const auto& [line, call] : calls) {
    std::printf("costly_places.cu:%d in main \t%s\n", line, call.c_str());
  }
  return cudaGetLastError() == cudaSuccess && result == 5998 ? 0 : 1;
}
