#pragma once

#include "analysis/ignored_by_update.hpp"

#include <optional>

namespace capgraph::detail {

/// What two graphs must share for one's executable to be updated from the other. It leaves out
/// what an update applies (kernels, grids, arguments), and most of what an update refuses.
struct Shape {
  /// Node types and edges, inner graphs included.
  std::vector<std::uint32_t> topology;

  /// What an update would accept and then ignore.
  IgnoredSettings attributes;

  /// No update of it can be checked: a node's type is unknown, a conditional node's bodies can't
  /// be read, or an inner graph has `ambiguous_leaves`.
  bool opaque = false;

  bool operator==(const Shape& other) const {
    return !opaque && !other.opaque && topology == other.topology && attributes == other.attributes;
  }
};

/// The first setting that only one of the two has, or that they have with different values.
std::optional<IgnoredSetting> first_changed_setting(const Shape& a, const Shape& b);

}  // namespace capgraph::detail
