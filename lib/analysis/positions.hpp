#pragma once

#include <cuda.h>

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace capgraph::detail {

/// Finds a node's position. Nearly every edge joins neighbours, so the table is built on demand.
class Positions {
 public:
  explicit Positions(const std::vector<CUgraphNode>& nodes) : nodes_(nodes) {}

  std::uint32_t of(CUgraphNode node, std::uint32_t dependent) {
    if (dependent > 0 && nodes_[dependent - 1] == node) return dependent - 1;
    if (table_.empty()) {
      table_.reserve(nodes_.size());
      for (std::uint32_t i = 0; i < nodes_.size(); ++i) table_.emplace_back(nodes_[i], i);
      std::sort(table_.begin(), table_.end());
    }
    return std::lower_bound(table_.begin(), table_.end(), std::pair{node, 0U})->second;
  }

 private:
  const std::vector<CUgraphNode>& nodes_;
  std::vector<std::pair<CUgraphNode, std::uint32_t>> table_;
};

}  // namespace capgraph::detail
