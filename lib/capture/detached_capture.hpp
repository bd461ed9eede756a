#pragma once

#include "analysis/driver_graph.hpp"
#include "cuda/owned.hpp"

#include <capgraph/detail/flow.hpp>

#include <cstdint>
#include <memory>
#include <optional>

namespace capgraph::detail {

struct Draft;

/// An `if_then`, `switch_on` or loop, with its bodies recorded.
struct Branching {
  Flow kind;
  const int* value;
  std::optional<std::int64_t> max_passes;
  std::vector<std::shared_ptr<const Draft>> bodies;
};

/// Empty nodes that stand for branchings. A conditional node can't be copied, so in a draft it
/// waits to be made until the draft reaches its final graph.
using Placeholders = std::unordered_map<CUgraphNode, Branching>;

/// Work that is meant for an existing graph, recorded in one of its own.
///
/// CUDA can capture straight into a graph, but destroys that graph if the capture fails; for a
/// conditional body, the outer graph is left with a dangling pointer, and crashes the driver.
struct Draft {
  OwnedGraph graph;
  Placeholders placeholders;
};

/// Where drafts and branchings are put.
struct Destination {
  CUgraph graph;
  CUgraph outermost;  ///< Holds whatever the new nodes need kept alive.
  Bodies& bodies;
  Context context;
  Place place;
};

enum class DraftUse { conditional_body, existing_graph };

/// @throws Error that names a node which can't be transplanted there.
void require_portable(const Draft& draft, DraftUse use, Place place);

/// Copies the draft's nodes in, its roots after `after`.
/// @returns the copies that nothing follows, or `after` for an empty draft.
Links transplant(const std::shared_ptr<const Draft>& draft, const Destination& to,
                 const Links& after);

}  // namespace capgraph::detail
