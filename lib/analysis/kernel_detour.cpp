#include "analysis/kernel_detour.hpp"

#include "cuda/error_watch.hpp"
#include "cuda/function.hpp"
#include "cuda/kernels.hpp"

#include <algorithm>
#include <cstring>

namespace capgraph::detail {
namespace {

CUgraphNodeParams params_of(const CUDA_KERNEL_NODE_PARAMS& kernel) noexcept {
  CUgraphNodeParams params = blank_params(CU_GRAPH_NODE_TYPE_KERNEL);
  static_assert(sizeof params.kernel == sizeof kernel);
  std::memcpy(&params.kernel, &kernel, sizeof kernel);
  return params;
}

}  // namespace

CUfunction empty_function(Place place) {
  const RelaxedScope relaxed;  // The first time, this loads it.
  CUfunction function = function_of_symbol(empty_kernel(), place);
  // A node keeps its cluster dimensions, which may be larger than most kernels allow.
  driver().func_set_attribute(function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
  return function;
}

KernelDetour::KernelDetour(const std::vector<CUgraphNode>& nodes, const Context& context,
                           Place place)
    : place_(place), copies_(create_graph(context, place)) {
  const ExpectedErrors expected;
  stops_.reserve(nodes.size());
  possible_ =
      std::all_of(nodes.begin(), nodes.end(), [&](CUgraphNode node) { return add_stop(node); });
}

bool KernelDetour::add_stop(CUgraphNode node) {
  const auto kernel = read_node(driver().kernel_node_get_params, node, place_);
  // A node that is given a function moves to the current context, so it must be the node's own. A
  // green context can't always be made current, which the copy then shows.
  CUcontext context = kernel.ctx != nullptr ? kernel.ctx : copies_.context().handle;
  const ContextScope scope({context});
  CUgraphNodeParams own = params_of(kernel);
  CUgraphNode copy = nullptr;
  if (driver().graph_add_node(&copy, copies_.get(), nullptr, nullptr, 0, &own) != CUDA_SUCCESS ||
      read_node(driver().kernel_node_get_params, copy, place_).ctx != kernel.ctx) {
    return false;
  }
  const bool known = !stops_.empty() && stops_.back().context == context;
  CUfunction empty = known ? stops_.back().detour.kernel.func : empty_function(place_);
  const dim3 grid(kernel.gridDimX, kernel.gridDimY, kernel.gridDimZ);
  const dim3 block(kernel.blockDimX, kernel.blockDimY, kernel.blockDimZ);
  stops_.push_back({node, copy, context, kernel_params(empty, grid, block, 0, nullptr)});
  return true;
}

CUresult KernelDetour::put_back(const Stop& stop) const noexcept {
  CUDA_KERNEL_NODE_PARAMS kernel{};
  if (const CUresult status = driver().kernel_node_get_params(stop.copy, &kernel)) return status;
  const ContextScope scope({stop.context});
  CUgraphNodeParams own = params_of(kernel);
  return driver().node_set_params(stop.node, &own);
}

bool KernelDetour::take(const std::function<bool()>& update) const {
  if (!possible_) return false;
  std::size_t changed = 0;
  for (; changed < stops_.size(); ++changed) {
    const ExpectedErrors expected;
    const ContextScope scope({stops_[changed].context});
    CUgraphNodeParams detour = stops_[changed].detour;
    if (driver().node_set_params(stops_[changed].node, &detour) != CUDA_SUCCESS) break;
  }
  const bool updated = changed == stops_.size() && update();
  CUresult status = CUDA_SUCCESS;
  for (std::size_t i = 0; i < changed; ++i) {
    if (const CUresult failure = put_back(stops_[i])) status = failure;
  }
  check(status, "cudaGraphNodeSetParams", place_);
  return updated;
}

}  // namespace capgraph::detail
