#pragma once

#include <capgraph/detail/adapter.hpp>

#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDAException.h>

namespace capgraph::detail::libtorch {

/// PyTorch instantiates with node priorities, so its kernels keep the priority of the stream that
/// they were recorded on. This graph's take that of the stream that it is replayed on.
class ReplayedGraph : public at::cuda::CUDAGraph {
 public:
  ReplayedGraph() : CUDAGraph(/*keep_graph=*/true) {}

  void instantiate_for_any_priority() {
    // CUDA can't mix the two, and a kernel that asked for a priority must keep it.
    if (has_kernel_priorities(raw_cuda_graph())) return instantiate();
    C10_CUDA_CHECK(cudaGraphInstantiateWithFlags(&graph_exec_, raw_cuda_graph(),
                                                 cudaGraphInstantiateFlagAutoFreeOnLaunch));
    has_graph_exec_ = true;
  }
};

}  // namespace capgraph::detail::libtorch
