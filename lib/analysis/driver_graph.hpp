#pragma once

#include "analysis/node_types.hpp"
#include "cuda/check.hpp"
#include "cuda/owned.hpp"

#include <unordered_map>
#include <vector>

// Checked access to the driver's nodes, shared by everything that walks or builds a graph.
namespace capgraph::detail {

/// The body graphs of conditional nodes. The driver tells them only to whoever adds the node.
using Bodies = std::unordered_map<CUgraphNode, std::vector<CUgraph>>;

/// The functions of `__global__` symbols, in one context.
using Functions = std::unordered_map<const void*, CUfunction>;

/// Nodes at the far ends of some edges. `data` is empty or as long as `nodes`.
struct Links {
  std::vector<CUgraphNode> nodes;
  std::vector<CUgraphEdgeData> data;

  static Links to(CUgraphNode node) { return {{node}, {}}; }
};

OwnedGraph create_graph(const Context& context, Place place);

/// In the order in which they were added.
std::vector<CUgraphNode> nodes_of(CUgraph graph, Place place);
std::vector<CUgraphNode> roots_of(CUgraph graph, Place place);
/// It takes the driver a step for each node.
std::size_t count_nodes(CUgraph graph, Place place);

struct NodesInARow {
  CUgraphNode first;
  CUgraphNode second;
};

/// Whether no node was added between those of any pair. The pairs are in the order of addition.
bool nothing_between(const std::vector<NodesInARow>& pairs, CUgraph graph, Place place);

/// Overwrites `links`, reusing its memory.
void read_dependencies(CUgraphNode node, Links& links, Place place);
Links dependents_of(CUgraphNode node, Place place);

CUgraphNodeType type_of(CUgraphNode node, Place place);

/// The graphs inside a child or conditional node; none for a conditional that `bodies` lacks.
std::vector<CUgraph> graphs_inside(CUgraphNode node, CUgraphNodeType type, const Bodies& bodies,
                                   Place place);

template <class Params>
Params read_node(CUresult (*getter)(CUgraphNode, Params*), CUgraphNode node, Place place) {
  Params params{};
  check(getter(node, &params), "reading a node's parameters", place);
  return params;
}

// By number, since the headers of CUDA 12.4 lack it.
inline constexpr auto carveout_attribute = static_cast<CUkernelNodeAttrID>(14);

/// All zeros if it isn't set, or if the card or the driver has no such attribute.
CUlaunchAttributeValue attribute_of(CUgraphNode kernel, CUkernelNodeAttrID id, Place place);

/// For a kernel node that the library has just added to a stream's work.
void set_priority(CUgraphNode kernel, int priority, Place place);

/// All zeros but for the type, as the driver demands.
CUgraphNodeParams blank_params(CUgraphNodeType type);
CUgraphNodeParams kernel_params(CUfunction function, dim3 grid, dim3 block, unsigned shared_bytes,
                                void** arguments);
CUgraphNodeParams copy_params(const CUDA_MEMCPY3D& copy, const Context& context);
CUgraphNodeParams memset_params(const CUDA_MEMSET_NODE_PARAMS& fill, const Context& context);
CUDA_MEMCPY3D linear_copy(CUdeviceptr to, CUdeviceptr from, std::size_t bytes);

CUgraphNode add_node(CUgraph graph, const Links& after, CUgraphNodeParams& params, Place place);
void add_edge(CUgraph graph, CUgraphNode from, CUgraphNode to, Place place);

}  // namespace capgraph::detail
