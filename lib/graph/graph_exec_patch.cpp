// GraphExec: changing single nodes.

#include <capgraph/graph_exec.hpp>

#include "base/text.hpp"
#include "cuda/kernel_ref.hpp"
#include "cuda/recording_stream.hpp"
#include "graph/driver_params.hpp"
#include "graph/exec_state.hpp"
#include "graph/kernel_attributes.hpp"
#include "tape/cluster_count.hpp"

namespace capgraph {
namespace {

using detail::driver;
using detail::ExecState;
using detail::GraphState;
using detail::KernelGrids;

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
  } else if (old.cluster.x == 0) {
    old.cluster = detail::compiled_in_cluster(node, place);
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

/// Unknown without a source.
std::optional<KernelGrids::Route> route_of(ExecState& exec, const Node& node) {
  if (exec.routes.empty()) exec.routes = exec.source_grids.routes();
  const auto found = exec.routes.find(node.get());
  return found != exec.routes.end() ? std::optional(found->second) : std::nullopt;
}

bool is_enabled_in(const ExecState& exec, CUgraphNode node, Place place) {
  unsigned enabled = 0;
  detail::check(driver().exec_node_get_enabled(exec.exec.get(), node, &enabled),
                "cudaGraphNodeGetEnabled", place);
  return enabled != 0;
}

/// Has the driver count the clusters of a kernel node that has just been patched to `params`.
void recount_clusters(const ExecState& exec, const Node& node, detail::DriverParams& params,
                      Place place) {
  const LaunchConfig& config = *params.config;
  const dim3 cluster = detail::attributes_for(config, params.raw.kernel.func, {}, place).cluster;
  if (!detail::can_be_disabled(cluster)) {
    CUgraphNodeParams detour = detail::kernel_params(detail::empty_function(place), config.grid(),
                                                     config.block(), 0, nullptr);
    set_params(exec, node, detour, place);
    set_params(exec, node, params.raw, place);
  } else if (is_enabled_in(exec, node.get(), place)) {  // If not, enabling it will do.
    detail::check(detail::refresh_cluster_count(driver(), exec.exec.get(), node.get()),
                  "cudaGraphNodeSetEnabled", place);
  }
}

/// Follows a patch of a kernel node.
void note_grid(ExecState& exec, const Node& node, detail::DriverParams& params, Place place) {
  const std::optional<KernelGrids::Route> route = route_of(exec, node);
  if (!route) exec.grids = {};
  const KernelGrids next =
      KernelGrids::of(node.get(), route.value_or(0), params.raw.kernel.func, params.config->grid());
  if (!exec.grids.stale_in(next).empty()) {
    exec.grid_has_changed = true;
    KernelGrids known = std::exchange(exec.grids, {});  // They stay unknown if this throws.
    recount_clusters(exec, node, params, place);
    exec.grids = std::move(known);
  }
  exec.grids.patch(next);
}

/// If a node is enabled and then disabled again, with no launch between, the driver forgets that
/// its count of clusters is stale. An upload serves as that launch.
void settle_cluster_counts(ExecState& exec, Place place) {
  if (!exec.grid_has_changed || !exec.enabled_since_launch) return;
  const detail::Context& context = exec.exec.context();
  const detail::ContextScope scope(context);
  const detail::RelaxedScope relaxed;
  const detail::RecordingStream stream(context, detail::RecordingStream::Kind::non_blocking, place);
  detail::check(driver().exec_upload(exec.exec.get(), stream.get()), "cudaGraphUpload", place);
  exec.enabled_since_launch = false;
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
  if (converted.config != nullptr) note_grid(exec, node, converted, place);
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
  const detail::Bodies& bodies = GraphState::of(child, place).bodies;
  if (!(old.shape == detail::analyze(child.get(), bodies, place).shape)) {
    detail::misuse(
        "the new child graph must have the old one's nodes, edges, cluster dimensions and sizes of "
        "16-bit memsets, added in the same order.",
        place);
  }
  const detail::ContextScope scope(exec.exec.context());
  CUgraphNodeParams raw = detail::blank_params(CU_GRAPH_NODE_TYPE_GRAPH);
  raw.graph.graph = child.get();
  const std::optional<KernelGrids::Route> route = route_of(exec, node);
  if (!route) exec.grids = {};
  const KernelGrids next = KernelGrids::of(child.get(), bodies, place, route.value_or(0));
  const std::vector<CUgraphNode> stale = exec.grids.stale_in(next);
  std::optional<detail::KernelDetour> detour;
  if (!stale.empty() && !detour.emplace(stale, exec.exec.context(), place).is_possible()) {
    throw Error(cudaErrorNotSupported,
                "CUDA can't be made to apply the grid of one of the child's kernels in full. "
                "Change the node, and instantiate again.",
                place);
  }
  set_params(exec, node, raw, place);
  const auto again = [&] {
    return driver().exec_node_set_params(exec.exec.get(), node.get(), &raw) == CUDA_SUCCESS;
  };
  if (detour) exec.repeat_change(*detour, again, place);
  exec.grids.patch(next);
}

void GraphExec::set_enabled(const Node& node, bool enabled, Place place) {
  ExecState& exec = state(place);
  CUgraphNode handle = switchable(exec, node, place);
  if (!enabled) settle_cluster_counts(exec, place);
  detail::check(driver().exec_node_set_enabled(exec.exec.get(), handle, enabled ? 1 : 0),
                "cudaGraphNodeSetEnabled", place);
  exec.enabled_since_launch |= enabled;
}

bool GraphExec::is_enabled(const Node& node, Place place) const {
  ExecState& exec = state(place);
  return is_enabled_in(exec, switchable(exec, node, place), place);
}

}  // namespace capgraph
