#include "analysis/executable.hpp"

#include "analysis/deferred_destroy.hpp"
#include "analysis/describe.hpp"
#include "analysis/driver_graph.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "cuda/check.hpp"
#include "cuda/error_watch.hpp"

#include <algorithm>

namespace capgraph::detail {
namespace {

const char* explain(CUgraphInstantiateResult result) {
  switch (static_cast<int>(result)) {
    case CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE:
      return " The graph has a cycle, or a structure that its flags don't allow.";
    case CUDA_GRAPH_INSTANTIATE_NODE_OPERATION_NOT_SUPPORTED:
      return " A node does something that these flags don't allow.";
    case CUDA_GRAPH_INSTANTIATE_MULTIPLE_CTXS_NOT_SUPPORTED:
      return " Its nodes belong to several contexts.";
    case 5:  // By number, since the headers of CUDA 12.4 lack it.
      return " A conditional handle has no node.";
    default: return "";
  }
}

bool has_host_nodes(CUgraph graph, Place place) {
  const std::vector<CUgraphNode> nodes = nodes_of(graph, place);
  return std::any_of(nodes.begin(), nodes.end(), [&](CUgraphNode node) {
    const CUgraphNodeType type = type_of(node, place);
    return type == CU_GRAPH_NODE_TYPE_HOST ||
           (type == CU_GRAPH_NODE_TYPE_GRAPH &&
            has_host_nodes(read_node(driver().child_node_get_graph, node, place), place));
  });
}

}  // namespace

OwnedEvent launch_event_for(CUgraph graph, const Context& context, Place place) {
  if (graph != nullptr && !has_host_nodes(graph, place)) return {};
  CUevent event = nullptr;
  check(driver().event_create(&event, CU_EVENT_DISABLE_TIMING), "cudaEventCreate", place);
  return {event, context};
}

OwnedExec instantiate(CUgraph graph, const Context& context, cuuint64_t flags, Place place,
                      CUstream upload_stream) {
  const TraceRange range("capgraph: instantiate");
  destroy_freed_executables();
  const ContextScope scope(context);
  const RelaxedScope relaxed;
  CUDA_GRAPH_INSTANTIATE_PARAMS params{flags, upload_stream, nullptr,
                                       CUDA_GRAPH_INSTANTIATE_SUCCESS};
  OwnedEvent last_launch = launch_event_for(graph, context, place);
  CUgraphExec exec = nullptr;
  const cudaError_t status = to_runtime(driver().instantiate(&exec, graph, &params));
  if (status == cudaSuccess) return {exec, context, std::move(last_launch)};

  std::string message =
      text("cudaGraphInstantiate failed with {}.{}", to_text(status), explain(params.result_out));
  if (params.hErrNode_out != nullptr) {
    message += text(" See the node: {}.", describe(params.hErrNode_out, place));
  }
  throw Error(status, message, place);
}

CUgraphExecUpdateResultInfo try_update(CUgraphExec exec, CUgraph graph) noexcept {
  const TraceRange range("capgraph: update");
  const ExpectedErrors expected;
  CUgraphExecUpdateResultInfo info{};
  // Some refusals, of device-updatable nodes for one, leave the result at "success".
  if (driver().exec_update(exec, graph, &info) != CUDA_SUCCESS &&
      info.result == CU_GRAPH_EXEC_UPDATE_SUCCESS) {
    info.result = CU_GRAPH_EXEC_UPDATE_ERROR;
  }
  return info;
}

}  // namespace capgraph::detail
