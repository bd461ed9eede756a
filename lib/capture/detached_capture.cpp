#include "capture/detached_capture.hpp"

#include "analysis/describe.hpp"
#include "analysis/node_reader.hpp"
#include "base/text.hpp"
#include "capture/branching.hpp"
#include "cuda/lifetime.hpp"

namespace capgraph::detail {
namespace {

CUgraphNode copy_node(CUgraphNode node, const Destination& to, const Links& after) {
  CUgraphNodeParams params = read_contents(node, to.context, to.place).params;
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
  const auto needed = for_conditional ? NodeTypeInfo::fits_conditional : NodeTypeInfo::copyable;
  for (CUgraphNode node : nodes_of(detached.graph.get(), place)) {
    const CUgraphNodeType type = type_of(node, place);
    if (info_of(type).is(needed)) continue;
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
