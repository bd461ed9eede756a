#include "support/registers.hpp"

#include <cooperative_groups.h>

#include <stdexcept>

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 900
#define IN_PAIRS
#else
#define IN_PAIRS __cluster_dims__(2, 1, 1)
#endif

#define STORE(name) asm volatile("mov.u32 %0, %%" name ";" : "=r"(*words++))
#define STORE_XYZ(name) \
  STORE(name ".x");     \
  STORE(name ".y");     \
  STORE(name ".z")

namespace test {
namespace {

/// The grid's last thread does, so that no index is always zero.
__device__ void store_registers(unsigned* words, bool cooperative, unsigned which) {
  const cooperative_groups::grid_group grid = cooperative_groups::this_grid();
  if (cooperative) grid.sync();  // It finds its barrier through %envreg.
  if (blockIdx.x + 1 < gridDim.x || blockIdx.y + 1 < gridDim.y || blockIdx.z + 1 < gridDim.z ||
      threadIdx.x + 1 < blockDim.x || threadIdx.y + 1 < blockDim.y ||
      threadIdx.z + 1 < blockDim.z) {
    return;
  }
  *words++ = which;
  STORE_XYZ("tid");
  STORE_XYZ("ntid");
  STORE_XYZ("ctaid");
  STORE_XYZ("nctaid");
  STORE("dynamic_smem_size");
  STORE("total_smem_size");
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  STORE("aggr_smem_size");
  STORE_XYZ("clusterid");
  STORE_XYZ("nclusterid");
  STORE_XYZ("cluster_ctaid");
  STORE_XYZ("cluster_nctaid");
  STORE("cluster_ctarank");
  STORE("cluster_nctarank");
  *words++ = __clusterDimIsSpecified();
#endif
}

template <bool Cooperative, unsigned Which>
__global__ void registers_kernel(unsigned* words) {
  store_registers(words, Cooperative, Which);
}

template <unsigned Which>
__global__ void IN_PAIRS pair_registers_kernel(unsigned* words) {
  store_registers(words, false, Which);
}

template <unsigned Which>
auto kernel_for(Clusters clusters) {
  if (clusters == Clusters::compiled_in) return pair_registers_kernel<Which>;
  if (clusters == Clusters::cooperative) return registers_kernel<true, Which>;
  return registers_kernel<false, Which>;
}

void must(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorName(status));
}

}  // namespace

void RegisterLaunch::plain(cudaStream_t stream, unsigned* words) const {
  const dim3 cluster = config.cluster_size();
  cudaLaunchAttribute attribute{};
  if (config.is_cooperative()) {
    attribute.id = cudaLaunchAttributeCooperative;
    attribute.val.cooperative = 1;
  } else if (cluster.x != 0) {
    attribute.id = cudaLaunchAttributeClusterDimension;
    attribute.val.clusterDim = {cluster.x, cluster.y, cluster.z};
  }
  const cudaLaunchConfig_t raw{config.grid(), config.block(), config.shared_bytes(),
                               stream,        &attribute,     attribute.id != 0 ? 1U : 0U};
  must(cudaLaunchKernelEx(&raw, kernel, words));
}

std::vector<RegisterLaunch> changing_launches(Clusters clusters) {
  constexpr unsigned most_shared = 64 * 1024;  // More than a kernel gets without asking.
  const auto first = kernel_for<1>(clusters);
  const auto second = kernel_for<2>(clusters);
  for (const auto kernel : {first, second}) {
    must(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most_shared));
    if (clusters != Clusters::non_portable) continue;
    must(cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
  }
  dim3 size;
  if (clusters == Clusters::compiled_in) size = {2, 1, 1};
  if (clusters == Clusters::attribute) size = {1, 2, 2};
  if (clusters == Clusters::non_portable) size = {16, 1, 1};

  std::vector<RegisterLaunch> launches;
  const auto add = [&](auto kernel, dim3 count, dim3 block, unsigned shared_bytes) {
    capgraph::LaunchConfig config({count.x * size.x, count.y * size.y, count.z * size.z}, block,
                                  shared_bytes);
    if (clusters == Clusters::attribute || clusters == Clusters::non_portable) config.cluster(size);
    launches.push_back({kernel, config.cooperative(clusters == Clusters::cooperative)});
  };
  add(first, {2, 1, 1}, {32, 1, 1}, 0);
  add(first, {2, 1, 1}, {32, 1, 1}, 0);
  add(first, {5, 1, 1}, {32, 1, 1}, 0);
  add(first, {5, 3, 1}, {32, 1, 1}, 0);
  add(first, {5, 3, 2}, {32, 1, 1}, 0);
  add(first, {3, 2, 5}, {32, 1, 1}, 0);
  add(first, {3, 2, 5}, {48, 1, 1}, 0);
  add(first, {3, 2, 5}, {48, 2, 1}, 0);
  add(first, {3, 2, 5}, {48, 2, 3}, 0);
  add(first, {3, 2, 5}, {48, 2, 3}, 1000);
  add(first, {3, 2, 5}, {48, 2, 3}, most_shared);
  add(first, {1, 1, 1}, {48, 2, 3}, most_shared);
  add(second, {1, 1, 1}, {48, 2, 3}, most_shared);
  add(second, {4, 2, 1}, {8, 4, 2}, 16);
  add(first, {1, 4, 3}, {64, 1, 1}, 4096);
  add(first, {2, 1, 1}, {32, 1, 1}, 0);
  return launches;
}

}  // namespace test
