#include "support/gpu_kernels.hpp"

#include <capgraph/programmatic.cuh>

#include <cooperative_groups.h>

#include <string>

namespace test {
namespace {

constexpr long long cycles_per_microsecond = 2000;

__device__ void spin(long long microseconds) {
  for (const long long start = clock64();
       clock64() - start < microseconds * cycles_per_microsecond;) {
  }
}

__device__ void probe(unsigned* cell, unsigned value) {
  unsigned shared_bytes = 0;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(shared_bytes));
  if ((value & ask_grid) != 0 && cooperative_groups::this_grid().is_valid()) value += 1000;
  value = (value & ~ask_grid) + shared_bytes;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  value += 100000 * (cooperative_groups::this_cluster().num_blocks() - 1);
#endif
  if (blockIdx.x == 0 && threadIdx.x == 0) *cell = (*cell * 31) + value;
}

}  // namespace

__global__ void spin_kernel(unsigned microseconds) { spin(microseconds); }

__global__ void gate_kernel(const volatile unsigned* open) {
  for (int waited = 0; *open == 0 && waited < 50000; ++waited) spin(100);
}

__global__ void launch_probe_kernel(unsigned* cell, unsigned value) { probe(cell, value); }

__global__ void
#if defined(__NVCC__) && (!defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900)
__cluster_dims__(2, 1, 1)
#endif
    pair_probe_kernel(unsigned* cell, unsigned value) {
  probe(cell, value);
}

__global__ void programmatic_kernel(unsigned* cell, unsigned value) {
  capgraph::wait_for_previous();
  const unsigned before = *static_cast<volatile unsigned*>(cell);
  spin(20);
  *cell = (before * 31) + value;
}

__global__ void bulky_kernel(unsigned* cell, Bulky bulky) {
  *cell = (*cell * 31) + bulky.words[999];
}

__global__ void add_kernel(int* target, int amount) { *target += amount; }

__global__ void set_condition_kernel(cudaGraphConditionalHandle condition, const int* value) {
  cudaGraphSetConditional(condition, static_cast<unsigned>(*value));
}

__global__ void padded_kernel(Padded arguments) {
  *arguments.cell = (*arguments.cell * 31) + arguments.value + static_cast<unsigned>(arguments.tag);
}

Gate::Gate(cudaStream_t stream) {
  void* memory = nullptr;
  cudaMallocHost(&memory, sizeof(unsigned));
  flag_ = static_cast<unsigned*>(memory);
  *flag_ = 0;
  gate_kernel<<<1, 1, 0, stream>>>(flag_);
}

Gate::~Gate() {
  open();
  cudaDeviceSynchronize();
  cudaFreeHost(const_cast<unsigned*>(flag_));
}

std::shared_ptr<CUstream_st> stream_with_priority(int priority) {
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, priority);
  return {stream, cudaStreamDestroy};
}

const char* store_ptx(int constant) {
  static std::string ptx;
  ptx =
      ".version 7.0\n.target sm_52\n.address_size 64\n"
      ".visible .entry store(.param .u64 cell, .param .u32 value) {\n"
      ".reg .b64 address; .reg .b32 sum;\n"
      "ld.param.u64 address, [cell]; ld.param.u32 sum, [value];\n"
      "add.u32 sum, sum, " +
      std::to_string(constant) + "; st.u32 [address], sum; ret; }";
  return ptx.c_str();
}

}  // namespace test
