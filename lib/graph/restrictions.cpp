#include "graph/restrictions.hpp"

#include "analysis/describe.hpp"
#include "base/text.hpp"

#include <algorithm>
#include <unordered_set>

namespace capgraph::detail {
namespace {

bool manages_memory(CUgraphNodeType type) {
  return type == CU_GRAPH_NODE_TYPE_MEM_ALLOC || type == CU_GRAPH_NODE_TYPE_MEM_FREE;
}

/// Peels off nodes that wait for nothing. Each that is left waits for another that is left.
std::unordered_map<CUgraphNode, std::size_t> nodes_behind_cycles(CUgraph graph, Place place) {
  std::unordered_map<CUgraphNode, std::size_t> waits;
  Links links;
  for (CUgraphNode node : nodes_of(graph, place)) {
    read_dependencies(node, links, place);
    waits[node] = links.nodes.size();
  }
  for (std::vector<CUgraphNode> ready = roots_of(graph, place); !ready.empty();) {
    CUgraphNode node = ready.back();
    ready.pop_back();
    waits.erase(node);
    for (CUgraphNode next : dependents_of(node, place).nodes) {
      if (--waits[next] == 0) ready.push_back(next);
    }
  }
  return waits;
}

}  // namespace

void require_clonable(CUgraph graph, const char* action, Place place) {
  for (CUgraphNode node : nodes_of(graph, place)) {
    const CUgraphNodeType type = type_of(node, place);
    if (!manages_memory(type) && type != CU_GRAPH_NODE_TYPE_CONDITIONAL) continue;
    throw Error(cudaErrorNotSupported,
                text("the graph can't {}: CUDA can't clone its {} node.", action, type_name(type)),
                place);
  }
}

void check_removal(CUresult status, CUgraph graph, const char* call, Place place) {
  if (status == CUDA_SUCCESS) return;
  for (CUgraphNode node : nodes_of(graph, place)) {
    if (!manages_memory(type_of(node, place))) continue;
    throw Error(to_runtime(status),
                text("{}: CUDA removes nothing from a graph with allocation or free nodes.", call),
                place);
  }
  check(status, call, place);
}

void require_acyclic(CUgraph graph, const Bodies& bodies, Place place) {
  const auto left = nodes_behind_cycles(graph, place);
  if (!left.empty()) {
    CUgraphNode node = left.begin()->first;
    Links links;
    for (std::unordered_set<CUgraphNode> seen; seen.insert(node).second;) {
      read_dependencies(node, links, place);
      node = *std::find_if(links.nodes.begin(), links.nodes.end(),
                           [&](CUgraphNode earlier) { return left.count(earlier) != 0; });
    }
    misuse(text("the graph has a cycle, through the node: {}.", describe(node, place)), place);
  }
  for (CUgraphNode node : nodes_of(graph, place)) {
    for (CUgraph inner : graphs_inside(node, type_of(node, place), bodies, place)) {
      require_acyclic(inner, bodies, place);
    }
  }
}

}  // namespace capgraph::detail
