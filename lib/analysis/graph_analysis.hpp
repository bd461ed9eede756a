#pragma once

#include "analysis/driver_graph.hpp"

#include <cstdint>
#include <optional>
#include <vector>

namespace capgraph::detail {

/// What two graphs must share for one's executable to be updated from the other. It leaves out
/// what an update applies (kernels, grids, arguments), and most of what an update refuses.
struct Shape {
  /// Node types and edges, inner graphs included.
  std::vector<std::uint32_t> topology;

  /// A kernel attribute that an update would accept and then ignore.
  struct Attribute {
    std::uint32_t node;  ///< Counted through inner graphs too.
    CUkernelNodeAttrID id;
    std::uint32_t x, y, z;
    bool operator==(const Attribute& other) const {
      return node == other.node && id == other.id && x == other.x && y == other.y && z == other.z;
    }
  };
  std::vector<Attribute> attributes;

  /// No update of it can be checked: a conditional node's bodies can't be read, or an inner graph
  /// has `ambiguous_leaves`.
  bool opaque = false;

  bool operator==(const Shape& other) const {
    return !opaque && !other.opaque && topology == other.topology && attributes == other.attributes;
  }
};

/// The first node whose attributes differ.
std::optional<std::uint32_t> first_changed_attribute(const Shape& a, const Shape& b);

struct AddressRange {
  CUdeviceptr begin;
  std::size_t bytes;
  [[nodiscard]] bool contains(CUdeviceptr address) const { return address - begin < bytes; }
};

/// What one walk over a graph finds.
struct GraphAnalysis {
  Shape shape;
  std::vector<CUgraphNode> nodes;  ///< As `Shape::Attribute::node` counts them.
  std::vector<AddressRange> allocations;
  std::vector<CUdeviceptr> unfreed;  ///< The allocations that it doesn't free.
  std::vector<CUgraphNode>
      non_updatable_nodes;  ///< Of the outermost graph; see `replace_non_updatable_nodes`.
  std::vector<CUgraphNode> ambiguous_leaves;  ///< Of the outermost graph.
  bool copies_host_memory = false;            ///< See `touches_host_at_once`.
  bool frees_match_allocations = true;        ///< If not, it can be launched only once.

  [[nodiscard]] bool allocates(CUdeviceptr address) const;
};

/// @param late_prefix how many of the last nodes were added late, and come first in stream order.
GraphAnalysis analyze(CUgraph graph, const Bodies& bodies, Place place,
                      std::size_t late_prefix = 0);

}  // namespace capgraph::detail
