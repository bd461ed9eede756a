// GraphExec: changing single nodes.

#include <capgraph/graph_exec.hpp>

#include "base/text.hpp"
#include "cuda/kernel_ref.hpp"
#include "graph/driver_params.hpp"
#include "graph/exec_state.hpp"
#include "graph/kernel_attributes.hpp"

namespace capgraph {
namespace {

using detail::driver;
using detail::ExecState;
using detail::GraphState;

/// Where the node was when the executable was made; unknown without a source.
std::optional<std::uint32_t> position_in(ExecState& exec, const Node& node, Place place) {
  const GraphState& graph = GraphState::of(node, place);
  if (!exec.source) return std::nullopt;
  if (&graph != exec.source.get()) {
    detail::misuse("the node belongs to another graph than the one that was instantiated.", place);
  }
  for (std::size_t i = exec.positions.size(); i < exec.nodes.size(); ++i) {
    exec.positions[exec.nodes[i]] = static_cast<std::uint32_t>(i);
  }
  const auto found = exec.positions.find(node.get());
  if (found == exec.positions.end()) {
    detail::misuse("the node was added after the graph was instantiated.", place);
  }
  return found->second;
}

/// The node's settings in the executable. The node itself may have been changed since.
detail::IgnoredSettings instantiated_settings(const ExecState& exec,
                                              std::optional<std::uint32_t> position,
                                              std::size_t count, detail::IgnoredSettings now) {
  if (position && exec.shape) return detail::settings_of(exec.shape->attributes, *position, count);
  return now;
}

void require_same_attributes(const ExecState& exec, std::optional<std::uint32_t> position,
                             CUgraphNode node, const detail::DriverParams& params, Place place) {
  KernelAttributes old = detail::read_attributes(node, place);
  if (position && exec.shape) {
    old.cluster = dim3(0, 0, 0);
    for (const auto& [at, kind, value] : instantiated_settings(exec, position, 1, {})) {
      if (kind == detail::IgnoredSetting::Kind::cluster) {
        old.cluster = dim3(value[0], value[1], value[2]);
      }
    }
  }
  const KernelAttributes next =
      detail::attributes_for(*params.config, params.raw.kernel.func, old, place);
  if (detail::same(old.cluster, next.cluster) && old.cooperative == next.cooperative &&
      old.priority == next.priority) {
    return;
  }
  detail::misuse(
      "a patch can't change a kernel's cluster dimensions, cooperative flag or priority. "
      "Change the node, and instantiate again.",
      place);
}

void require_same_memset_settings(const ExecState& exec, std::optional<std::uint32_t> position,
                                  CUgraphNode node, const MemsetParams& params, Place place) {
  detail::IgnoredSettings old;
  detail::IgnoredSettings next;
  detail::note_memset_settings(detail::read_node(driver().memset_node_get_params, node, place), 0,
                               old);
  detail::note_memset_settings({0, 0, 0, params.element_size, params.width, params.height}, 0,
                               next);
  if (instantiated_settings(exec, position, 1, std::move(old)) == next) return;
  throw Error(cudaErrorNotSupported,
              "CUDA may write wrong values if a patch changes the size of a 16-bit memset, or "
              "turns a memset into one. Change the node, and instantiate again.",
              place);
}

void require_linear(const CopyParams& next, const CopyParams& old, Place place) {
  for (const cudaExtent& extent : {next.parms.extent, old.parms.extent}) {
    if (extent.height == 1 && extent.depth == 1) continue;
    throw Error(
        cudaErrorNotSupported,
        "CUDA can't patch a copy of more than one row. Change the node, and instantiate again.",
        place);
  }
}

CUgraphNode switchable(ExecState& exec, const Node& node, Place place) {
  position_in(exec, node, place);
  const NodeType type = node.type(place);
  if (type != NodeType::kernel && type != NodeType::copy && type != NodeType::memset) {
    detail::misuse(
        detail::text("wrong kind of node: a {} node can't be disabled.", to_string(type)), place);
  }
  return node.get();
}

void set_params(const ExecState& exec, const Node& node, CUgraphNodeParams& params, Place place) {
  detail::check(driver().exec_node_set_params(exec.exec.get(), node.get(), &params),
                "cudaGraphExecNodeSetParams", place);
}

}  // namespace

void GraphExec::patch(const Node& node, const NodeParams& params, Place place) {
  ExecState& exec = state(place);
  const std::optional<std::uint32_t> position = position_in(exec, node, place);
  const detail::ContextScope scope(exec.exec.context());
  detail::DriverParams converted(params, exec.exec.context(), place);
  converted.require_kind_of(node.get());
  if (converted.config != nullptr) {
    require_same_attributes(exec, position, node.get(), converted, place);
  }
  if (const auto* const copy = std::get_if<CopyParams>(&params)) {
    require_linear(*copy, node.copy(place), place);
  }
  if (const auto* const fill = std::get_if<MemsetParams>(&params)) {
    require_same_memset_settings(exec, position, node.get(), *fill, place);
  }
  set_params(exec, node, converted.raw, place);
  if (converted.owner) {
    exec.patched_callables[node.get()] = converted.owner;
  } else {
    exec.patched_callables.erase(node.get());
  }
}

void GraphExec::patch(const Node& node, const GraphView& child, Place place) {
  ExecState& exec = state(place);
  const std::optional<std::uint32_t> position = position_in(exec, node, place);
  detail::GraphAnalysis old = detail::analyze(node.child_graph(place).get(), {}, place);
  const auto first_inside = position ? std::optional(*position + 1) : std::nullopt;
  old.shape.attributes =
      instantiated_settings(exec, first_inside, old.nodes.size(), std::move(old.shape.attributes));
  if (!(old.shape ==
        detail::analyze(child.get(), GraphState::of(child, place).bodies, place).shape)) {
    detail::misuse(
        "the new child graph must have the old one's nodes, edges, cluster dimensions and sizes of "
        "16-bit memsets, added in the same order.",
        place);
  }
  const detail::ContextScope scope(exec.exec.context());
  CUgraphNodeParams raw = detail::blank_params(CU_GRAPH_NODE_TYPE_GRAPH);
  raw.graph.graph = child.get();
  set_params(exec, node, raw, place);
}

void GraphExec::set_enabled(const Node& node, bool enabled, Place place) {
  ExecState& exec = state(place);
  detail::check(driver().exec_node_set_enabled(exec.exec.get(), switchable(exec, node, place),
                                               enabled ? 1 : 0),
                "cudaGraphNodeSetEnabled", place);
}

bool GraphExec::is_enabled(const Node& node, Place place) const {
  ExecState& exec = state(place);
  unsigned enabled = 0;
  detail::check(
      driver().exec_node_get_enabled(exec.exec.get(), switchable(exec, node, place), &enabled),
      "cudaGraphNodeGetEnabled", place);
  return enabled != 0;
}

}  // namespace capgraph
