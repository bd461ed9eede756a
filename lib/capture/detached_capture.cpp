#include "capture/detached_capture.hpp"

#include "analysis/describe.hpp"
#include "base/text.hpp"
#include "capture/branching.hpp"
#include "cuda/lifetime.hpp"

namespace capgraph::detail {
namespace {

bool fits_conditional(CUgraphNodeType type) {
  return type == CU_GRAPH_NODE_TYPE_KERNEL || type == CU_GRAPH_NODE_TYPE_MEMCPY ||
         type == CU_GRAPH_NODE_TYPE_MEMSET || type == CU_GRAPH_NODE_TYPE_EMPTY ||
         type == CU_GRAPH_NODE_TYPE_GRAPH;
}

bool can_copy(CUgraphNodeType type) {
  return fits_conditional(type) || type == CU_GRAPH_NODE_TYPE_HOST ||
         type == CU_GRAPH_NODE_TYPE_EVENT_RECORD || type == CU_GRAPH_NODE_TYPE_WAIT_EVENT;
}

CUgraphNodeParams params_of(CUgraphNode node, const Context& context, Place place) {
  const Driver& cuda = driver();
  CUgraphNodeParams params = blank_params(type_of(node, place));
  switch (params.type) {
    case CU_GRAPH_NODE_TYPE_KERNEL: {
      const auto k = read_node(cuda.kernel_node_get_params, node, place);
      params =
          kernel_params(k.func, {k.gridDimX, k.gridDimY, k.gridDimZ},
                        {k.blockDimX, k.blockDimY, k.blockDimZ}, k.sharedMemBytes, k.kernelParams);
      params.kernel.extra = k.extra;
      break;
    }
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      return copy_params(read_node(cuda.memcpy_node_get_params, node, place), context);
    case CU_GRAPH_NODE_TYPE_MEMSET:
      return memset_params(read_node(cuda.memset_node_get_params, node, place), context);
    case CU_GRAPH_NODE_TYPE_HOST: {
      const auto host = read_node(cuda.host_node_get_params, node, place);
      params.host = {host.fn, host.userData};
      break;
    }
    case CU_GRAPH_NODE_TYPE_GRAPH:
      params.graph.graph = read_node(cuda.child_node_get_graph, node, place);
      break;
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      params.eventRecord.event = read_node(cuda.record_node_get_event, node, place);
      break;
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
      params.eventWait.event = read_node(cuda.wait_node_get_event, node, place);
      break;
    default: break;
  }
  return params;
}

CUgraphNode copy_node(CUgraphNode node, const Destination& to, const Links& after) {
  CUgraphNodeParams params = params_of(node, to.context, to.place);
  CUgraphNode copy = add_node(to.graph, after, params, to.place);
  if (params.type == CU_GRAPH_NODE_TYPE_KERNEL) {
    check(driver().kernel_node_copy_attributes(copy, node), "cudaGraphKernelNodeCopyAttributes",
          to.place);
  }
  return copy;
}

}  // namespace

void require_portable(const DetachedCapture& detached, DetachedUse use, Place place) {
  const bool for_conditional = use == DetachedUse::conditional_body;
  for (CUgraphNode node : nodes_of(detached.graph.get(), place)) {
    const CUgraphNodeType type = type_of(node, place);
    if (for_conditional ? fits_conditional(type) : can_copy(type)) continue;
    throw Error(cudaErrorNotSupported,
                text("{} can't hold this node: {}. Move it out{}.",
                     for_conditional ? "a conditional body" : "a capture into an existing graph",
                     describe(node, place),
                     type == CU_GRAPH_NODE_TYPE_MEM_ALLOC ? ", and give cuBLAS a workspace" : ""),
                place);
  }
}

Links copy_into(const std::shared_ptr<const DetachedCapture>& detached, const Destination& to,
                const Links& after) {
  const std::vector<CUgraphNode> nodes = nodes_of(detached->graph.get(), to.place);
  if (nodes.empty()) return after;
  // The detached capture holds the user objects of whoever recorded into it, and they can't be
  // moved.
  hold_in_graph(to.outermost, released_elsewhere(detached, to.context), to.place);

  // A capture adds each node after those that it follows.
  std::unordered_map<CUgraphNode, CUgraphNode> copies;
  Links links;
  Links tail;
  for (CUgraphNode node : nodes) {
    read_dependencies(node, links, to.place);
    for (CUgraphNode& earlier : links.nodes) earlier = copies.at(earlier);
    const Links& follows = links.nodes.empty() ? after : links;
    const auto placeholder = detached->placeholders.find(node);
    CUgraphNode copy = placeholder != detached->placeholders.end()
                           ? add_branching(placeholder->second, to, follows)
                           : copy_node(node, to, follows);
    copies[node] = copy;
    if (dependents_of(node, to.place).nodes.empty()) tail.nodes.push_back(copy);
  }
  return tail;
}

}  // namespace capgraph::detail
