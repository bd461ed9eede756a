#pragma once

#include "analysis/driver_graph.hpp"

#include <functional>
#include <vector>

namespace capgraph::detail {

/// A kernel of the current context that does nothing, and that any kernel node can be given.
CUfunction empty_function(Place place);

/// Lends some kernel nodes a kernel that does nothing. An executable that is updated from their
/// graph meanwhile, and again afterwards, has had its kernels changed, so the driver computes their
/// counts of clusters again; see `cluster_count.hpp`.
///
/// Disabling and enabling would do too, but that needs the graph that was instantiated. Keeping it
/// would keep all that its recording holds, and a user may have destroyed it.
class KernelDetour {
 public:
  /// Changes nothing.
  KernelDetour(const std::vector<CUgraphNode>& nodes, const Context& context, Place place);

  /// Whether the driver can give every node the other kernel, and its own back.
  [[nodiscard]] bool is_possible() const noexcept { return possible_; }

  /// Calls `update`, which must not throw, while the nodes have the other kernel.
  /// @returns whether it was called, and returned true.
  /// @throws Error if a node is left with the other kernel.
  [[nodiscard]] bool take(const std::function<bool()>& update) const;

 private:
  struct Stop {
    CUgraphNode node;
    CUgraphNode copy;  ///< It keeps the arguments, whose sizes only the driver knows.
    CUcontext context;
    CUgraphNodeParams detour;
  };

  [[nodiscard]] bool add_stop(CUgraphNode node);
  [[nodiscard]] CUresult put_back(const Stop& stop) const noexcept;

  Place place_;
  OwnedGraph copies_;
  std::vector<Stop> stops_;
  bool possible_ = true;
};

}  // namespace capgraph::detail
