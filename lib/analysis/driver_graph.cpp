#include "analysis/driver_graph.hpp"

#include "cuda/error_watch.hpp"
#include "cuda/memory.hpp"

#include <algorithm>
#include <cstring>

namespace capgraph::detail {
namespace {

std::vector<CUgraphNode> list(PFN_cuGraphGetNodes_v10000 getter, CUgraph graph, Place place) {
  std::size_t count = 0;
  check(getter(graph, nullptr, &count), "cudaGraphGetNodes", place);
  std::vector<CUgraphNode> nodes(count);
  if (count > 0) check(getter(graph, nodes.data(), &count), "cudaGraphGetNodes", place);
  return nodes;
}

void read_links(PFN_cuGraphNodeGetDependencies_v12030 getter, CUgraphNode node, Links& links,
                Place place) {
  // A call returns at most the room that it is given, so a full answer may have been cut.
  for (std::size_t room = 2;; room *= 8) {
    links.nodes.resize(room);
    links.data.resize(room);
    std::size_t count = room;
    check(getter(node, links.nodes.data(), links.data.data(), &count), "reading a node's edges",
          place);
    if (count < room) {
      links.nodes.resize(count);
      links.data.resize(count);
      return;
    }
  }
}

}  // namespace

OwnedGraph create_graph(const Context& context, Place place) {
  CUgraph graph = nullptr;
  check(driver().graph_create(&graph, 0), "cudaGraphCreate", place);
  return {graph, context};
}

std::vector<CUgraphNode> nodes_of(CUgraph graph, Place place) {
  return list(driver().graph_get_nodes, graph, place);
}

std::vector<CUgraphNode> roots_of(CUgraph graph, Place place) {
  return list(driver().graph_get_roots, graph, place);
}

std::size_t count_nodes(CUgraph graph, Place place) {
  std::size_t count = 0;
  check(driver().graph_get_nodes(graph, nullptr, &count), "cudaGraphGetNodes", place);
  return count;
}

bool nothing_between(const std::vector<NodesInARow>& pairs, CUgraph graph, Place place) {
  if (pairs.empty()) return true;
  const std::vector<CUgraphNode> nodes = nodes_of(graph, place);
  auto at = nodes.begin();
  for (const NodesInARow& pair : pairs) {
    at = std::find(at, nodes.end(), pair.first);
    if (nodes.end() - at < 2 || at[1] != pair.second) return false;
  }
  return true;
}

void read_dependencies(CUgraphNode node, Links& links, Place place) {
  read_links(driver().node_get_dependencies, node, links, place);
}

Links dependents_of(CUgraphNode node, Place place) {
  Links links;
  read_links(driver().node_get_dependents, node, links, place);
  return links;
}

CUgraphNodeType type_of(CUgraphNode node, Place place) {
  return read_node(driver().node_get_type, node, place);
}

std::vector<CUgraph> graphs_inside(CUgraphNode node, CUgraphNodeType type, const Bodies& bodies,
                                   Place place) {
  if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
    return {read_node(driver().child_node_get_graph, node, place)};
  }
  if (type != CU_GRAPH_NODE_TYPE_CONDITIONAL) return {};
  const auto found = bodies.find(node);
  return found != bodies.end() ? found->second : std::vector<CUgraph>();
}

CUlaunchAttributeValue attribute_of(CUgraphNode kernel, CUkernelNodeAttrID id, Place place) {
  const ExpectedErrors expected;
  CUlaunchAttributeValue value{};
  const CUresult status = driver().kernel_node_get_attribute(kernel, id, &value);
  if (status == CUDA_ERROR_INVALID_VALUE || status == CUDA_ERROR_NOT_SUPPORTED) return {};
  check(status, "cudaGraphKernelNodeGetAttribute", place);
  return value;
}

void set_priority(CUgraphNode kernel, int priority, Place place) {
  if (priority == 0) return;
  CUlaunchAttributeValue value{};
  value.priority = priority;
  check(driver().kernel_node_set_attribute(kernel, CU_LAUNCH_ATTRIBUTE_PRIORITY, &value),
        "cudaGraphKernelNodeSetAttribute", place);
}

CUgraphNodeParams blank_params(CUgraphNodeType type) {
  CUgraphNodeParams params;
  std::memset(&params, 0, sizeof params);
  params.type = type;
  return params;
}

CUgraphNodeParams kernel_params(CUfunction function, dim3 grid, dim3 block, unsigned shared_bytes,
                                void** arguments) {
  CUgraphNodeParams params = blank_params(CU_GRAPH_NODE_TYPE_KERNEL);
  params.kernel = {function, grid.x,       grid.y,    grid.z,  block.x, block.y,
                   block.z,  shared_bytes, arguments, nullptr, nullptr, nullptr};
  return params;
}

CUgraphNodeParams copy_params(const CUDA_MEMCPY3D& copy, const Context& context) {
  CUgraphNodeParams params = blank_params(CU_GRAPH_NODE_TYPE_MEMCPY);
  params.memcpy.copyCtx = context.handle;
  params.memcpy.copyParams = with_legal_operands(copy);
  return params;
}

CUgraphNodeParams memset_params(const CUDA_MEMSET_NODE_PARAMS& fill, const Context& context) {
  CUgraphNodeParams params = blank_params(CU_GRAPH_NODE_TYPE_MEMSET);
  params.memset = {fill.dst,   fill.pitch,  fill.value,    fill.elementSize,
                   fill.width, fill.height, context.handle};
  return params;
}

CUDA_MEMCPY3D linear_copy(CUdeviceptr to, CUdeviceptr from, std::size_t bytes) {
  CUDA_MEMCPY3D copy{};
  copy.dstMemoryType = copy.srcMemoryType = CU_MEMORYTYPE_UNIFIED;
  copy.dstDevice = to;
  copy.srcDevice = from;
  copy.WidthInBytes = bytes;
  copy.Height = copy.Depth = 1;
  return copy;
}

CUgraphNode add_node(CUgraph graph, const Links& after, CUgraphNodeParams& params, Place place) {
  CUgraphNode node = nullptr;
  check(driver().graph_add_node(&node, graph, after.nodes.data(),
                                after.data.empty() ? nullptr : after.data.data(),
                                after.nodes.size(), &params),
        "cudaGraphAddNode", place);
  return node;
}

void add_edge(CUgraph graph, CUgraphNode from, CUgraphNode to, Place place) {
  check(driver().graph_add_edges(graph, &from, &to, nullptr, 1), "cudaGraphAddDependencies", place);
}

}  // namespace capgraph::detail
