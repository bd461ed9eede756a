#include "graph/conditional_node.hpp"

namespace capgraph::detail {

CUgraphConditionalHandle create_condition(CUgraph graph, std::optional<unsigned> initial,
                                          const Context& context, Place place) {
  CUgraphConditionalHandle handle = 0;
  check(driver().conditional_handle_create(&handle, graph, context.handle, initial.value_or(0),
                                           initial ? CU_GRAPH_COND_ASSIGN_DEFAULT : 0),
        "cudaGraphConditionalHandleCreate", place);
  return handle;
}

CUgraphNode add_conditional_node(CUgraph graph, const Links& after, ConditionalType type,
                                 CUgraphConditionalHandle condition, unsigned body_count,
                                 Bodies& bodies, const Context& context, Place place) {
  CUgraphNodeParams params = blank_params(CU_GRAPH_NODE_TYPE_CONDITIONAL);
  params.conditional = {condition, static_cast<CUgraphConditionalNodeType>(type), body_count,
                        nullptr, context.handle};
  CUgraphNode node = add_node(graph, after, params, place);
  bodies[node].assign(params.conditional.phGraph_out, params.conditional.phGraph_out + body_count);
  return node;
}

}  // namespace capgraph::detail
