#include "capture/detached_capture.hpp"

#include "analysis/describe.hpp"
#include "base/text.hpp"

namespace capgraph::detail {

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

}  // namespace capgraph::detail
