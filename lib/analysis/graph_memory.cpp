#include "analysis/graph_memory.hpp"

#include "common/loaded_libraries.hpp"
#include "cuda/function.hpp"

namespace capgraph::detail {
namespace {

using KnownSizes = std::unordered_map<CUfunction, std::size_t>;

std::size_t add_up(CUgraph graph, const Bodies& bodies, KnownSizes& known, Place place) {
  std::size_t bytes = 0;
  for (CUgraphNode node : nodes_of(graph, place)) {
    const CUgraphNodeType type = type_of(node, place);
    for (CUgraph inner : graphs_inside(node, type, bodies, place)) {
      bytes += add_up(inner, bodies, known, place);
    }
    if (type != CU_GRAPH_NODE_TYPE_KERNEL) continue;
    CUfunction function = read_node(driver().kernel_node_get_params, node, place).func;
    const auto [size, is_new] = known.try_emplace(function, 0);
    if (is_new) {
      const std::vector<ParameterInfo> parameters = parameters_of(function, place);
      if (!parameters.empty()) size->second = parameters.back().offset + parameters.back().size;
    }
    bytes += size->second;
  }
  return bytes;
}

}  // namespace

std::size_t argument_bytes(CUgraph graph, const Bodies& bodies, Place place) {
  // Finding a kernel's last parameter takes a failed call, which the tool would report as an error
  // of the program's.
  if (under_compute_sanitizer()) return 0;
  KnownSizes known;
  return add_up(graph, bodies, known, place);
}

}  // namespace capgraph::detail
