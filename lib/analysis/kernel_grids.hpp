#pragma once

#include "analysis/driver_graph.hpp"

#include <cstddef>
#include <tuple>
#include <vector>

namespace capgraph::detail {

/// The kernels and grids of a graph, or of an executable. Two of these tell which nodes an update
/// would leave with a stale count of clusters; see `cluster_count.hpp`.
///
/// An update pairs nodes by following their dependencies, in order, from the nodes that nothing
/// follows. A node's *route* is a hash of the ways to it from those, so only nodes with one route
/// can be paired. In a graph that ends in a single node, no two have the same.
class KernelGrids {
 public:
  using Route = std::size_t;
  using Routes = std::unordered_map<CUgraphNode, Route>;

  /// Those of an executable that may hold anything.
  KernelGrids() = default;

  /// Inner graphs included.
  /// @param owner the route of the child node that the graph is meant for, if any.
  static KernelGrids of(CUgraph graph, const Bodies& bodies, Place place, Route owner = 0);
  static KernelGrids of(CUgraphNode node, Route route, CUfunction function, dim3 grid);

  /// The nodes of `next` that may take the place of the same kernel with another grid.
  [[nodiscard]] std::vector<CUgraphNode> stale_in(const KernelGrids& next) const;

  /// Notes that `part` has taken the place of the nodes with its routes.
  void patch(const KernelGrids& part);

  /// Whether nodes with one route have one kernel and different grids. Those count as stale in
  /// every update, unless a node joins `leaves`.
  [[nodiscard]] bool are_ambiguous() const;
  /// The nodes of the outermost graph that nothing follows.
  [[nodiscard]] const std::vector<CUgraphNode>& leaves() const noexcept { return leaves_; }

  /// Of the kernel and child nodes.
  [[nodiscard]] Routes routes() const;

 private:
  struct Kernel {
    Route route;
    CUgraphNode node;
    CUfunction function;  ///< Null if it may be any, with any grid.
    dim3 grid;

    [[nodiscard]] auto key() const { return std::tie(route, function, grid.x, grid.y, grid.z); }
    bool operator<(const Kernel& other) const { return key() < other.key(); }
  };

  /// @returns the graph's leaves.
  std::vector<CUgraphNode> add_graph(CUgraph graph, Route owner, const Bodies& bodies, Place place);
  void add_node(CUgraphNode node, Route route, const Bodies& bodies, Place place);

  std::vector<Kernel> kernels_;  ///< Sorted.
  std::vector<std::pair<CUgraphNode, Route>> children_;
  std::vector<CUgraphNode> leaves_;
};

}  // namespace capgraph::detail
