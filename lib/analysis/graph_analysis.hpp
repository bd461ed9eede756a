#pragma once

#include "analysis/driver_graph.hpp"
#include "analysis/shape.hpp"
#include "cuda/memory.hpp"

#include <vector>

namespace capgraph::detail {

/// Memory that an allocation node makes.
struct GraphAllocation : AddressRange {
  CUmemLocation location;
};

/// What one walk over a graph finds.
struct GraphAnalysis {
  Shape shape;
  std::vector<CUgraphNode> nodes;  ///< As `IgnoredSetting::node` counts them.
  std::vector<GraphAllocation> allocations;
  /// Other memory that only this graph uses. No walk can find it, so its recorder fills it in.
  std::vector<AddressRange> held_memory;
  std::size_t staged_bytes = 0;      ///< Likewise, for its uploads and downloads.
  std::vector<CUdeviceptr> unfreed;  ///< The allocations that it doesn't free.
  /// Of the outermost graph; see `replace_non_updatable_nodes`.
  std::vector<CUgraphNode> non_updatable_nodes;
  std::vector<CUgraphNode> ambiguous_leaves;         ///< Of the outermost graph.
  std::vector<CUgraphNode> unreadable_conditionals;  ///< Those that capgraph didn't add.
  bool copies_host_memory = false;                   ///< See `touches_host_at_once`.
  bool has_unknown_nodes = false;       ///< For all we know, they copy host memory too.
  bool frees_match_allocations = true;  ///< If not, it can be launched only once.

  /// The allocation that holds `address`, or null.
  [[nodiscard]] const GraphAllocation* allocation_at(CUdeviceptr address) const;
  [[nodiscard]] bool allocates(CUdeviceptr address) const {
    return allocation_at(address) != nullptr;
  }
};

GraphAnalysis analyze(CUgraph graph, const Bodies& bodies, Place place);

/// The same, and faster, for a graph that a capture made.
/// @param late_prefix how many of the last nodes were added late, and come first in stream order.
GraphAnalysis analyze_recording(CUgraph graph, const Bodies& bodies, Place place,
                                std::size_t late_prefix = 0);

}  // namespace capgraph::detail
