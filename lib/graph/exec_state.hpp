#pragma once

#include "analysis/deferred_destroy.hpp"
#include "analysis/graph_analysis.hpp"
#include "analysis/kernel_detour.hpp"
#include "analysis/kernel_grids.hpp"
#include "graph/graph_state.hpp"

#include <map>

namespace capgraph::detail {

struct ExecState {
  ExecState() = default;
  ExecState(const ExecState&) = delete;
  ExecState& operator=(const ExecState&) = delete;
  ~ExecState() { destroy_once_freed(std::move(exec), std::move(unfreed)); }

  OwnedExec exec;
  /// The driver reports neither `upload` nor `node_priority`.
  InstantiateFlags flags = InstantiateFlags::none;

  // What it was instantiated from; unknown for one that was adopted without its source.
  std::shared_ptr<GraphState> source;
  std::optional<Shape> shape;
  std::vector<CUdeviceptr> unfreed;  ///< Of the latest update, if there was one.
  std::vector<CUgraphNode> nodes;
  std::unordered_map<CUgraphNode, std::uint32_t> positions;  ///< Of `nodes`; made on demand.
  KernelGrids source_grids;
  KernelGrids::Routes routes;  ///< Of `source_grids`; made on demand.

  KernelGrids grids;  ///< What it holds now.
  bool grid_has_changed = false;
  bool enabled_since_launch = false;

  /// Callables patched into host nodes. An executable can't hold user objects of its own, so each
  /// launch holds these.
  using Callables = std::map<CUgraphNode, std::shared_ptr<const void>>;
  Callables patched_callables;

  void remember(const GraphView& graph, Place place) {
    GraphState& state = GraphState::of(graph, place);
    GraphAnalysis found = analyze(graph.get(), state.bodies, place);
    source = state.shared_from_this();
    shape = std::move(found.shape);
    unfreed = std::move(found.unfreed);
    nodes = std::move(found.nodes);
    grids = source_grids = KernelGrids::of(graph.get(), state.bodies, place);
  }

  /// Follows a change that the driver has accepted, and that may have left some counts of clusters
  /// stale: makes it again by way of `detour`.
  /// @throws Error if the driver then refuses it.
  void repeat_change(const KernelDetour& detour, const std::function<bool()>& change, Place place) {
    grid_has_changed = true;
    KernelGrids known = std::exchange(grids, {});
    if (!detour.take(change) || !change()) {
      throw Error(cudaErrorGraphExecUpdateFailure,
                  "CUDA accepted a change of a kernel's grid, and then refused to complete it. "
                  "Don't launch this executable again: instantiate the graph instead.",
                  place);
    }
    grids = std::move(known);
  }
};

}  // namespace capgraph::detail
