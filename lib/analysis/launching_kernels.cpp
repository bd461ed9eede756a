#include "analysis/launching_kernels.hpp"

#include "common/kernel_info.hpp"
#include "common/loaded_libraries.hpp"
#include "cuda/error_watch.hpp"
#include "cuda/function.hpp"
#include "cuda/kernels.hpp"

#include <algorithm>
#include <atomic>

namespace capgraph::detail {
namespace {

std::atomic<bool> has_met{false};

/// Null for a node of another type.
CUfunction function_in(CUgraphNode node, Place place) {
  if (type_of(node, place) != CU_GRAPH_NODE_TYPE_KERNEL) return nullptr;
  return read_node(driver().kernel_node_get_params, node, place).func;
}

bool may_launch_kernels(CUfunction function, Place place) {
  CUmodule module = nullptr;
  check(driver().func_get_module(&module, function), "cuFuncGetModule", place);
  return has_device_runtime(driver(), module);
}

void follow(CUgraph graph, CUgraphNode node, Place place) {
  CUfunction store = function_of_symbol(small_store_kernel(), place);
  const Links dependents = dependents_of(node, place);
  const auto suffices = [&](CUgraphNode dependent) {
    CUfunction function = function_in(dependent, place);
    if (function == nullptr || dependents.nodes.size() == 1) return function != nullptr;
    void** const arguments =
        read_node(driver().kernel_node_get_params, dependent, place).kernelParams;
    return function == store && static_cast<const SmallStore*>(arguments[0])->size == 0;
  };
  if (std::any_of(dependents.nodes.begin(), dependents.nodes.end(), suffices)) return;

  SmallStore nothing{};
  void* argument = &nothing;
  CUgraphNodeParams params = kernel_params(store, 1, 1, 0, &argument);
  CUgraphNode follower = add_node(graph, Links::to(node), params, place);
  for (CUgraphNode dependent : dependents.nodes) {
    add_edge(graph, follower, dependent, place);
    // A graph with allocations refuses this, and then has an edge too many.
    driver().graph_remove_edges(graph, &node, &dependent, nullptr, 1);
  }
}

}  // namespace

void follow_launching_kernels(CUgraph graph, const Context& context, Place place) {
  // It would report each look-up that fails.
  if (under_compute_sanitizer()) return;
  const ContextScope scope(context);
  const RelaxedScope relaxed;
  const ExpectedErrors expected;
  std::unordered_map<CUfunction, bool> launches = {{nullptr, false}};
  for (CUgraphNode node : nodes_of(graph, place)) {
    if (type_of(node, place) == CU_GRAPH_NODE_TYPE_GRAPH) {
      follow_launching_kernels(read_node(driver().child_node_get_graph, node, place), context,
                               place);
    }
    const auto [known, is_new] = launches.try_emplace(function_in(node, place));
    if (is_new) known->second = may_launch_kernels(known->first, place);
    if (!known->second) continue;
    has_met = true;
    follow(graph, node, place);
  }
}

bool has_met_launching_kernel() noexcept { return has_met.load(std::memory_order_relaxed); }

}  // namespace capgraph::detail
