#pragma once

#include "analysis/driver_graph.hpp"
#include "cuda/owned.hpp"

#include <capgraph/detail/flow.hpp>

#include <cstdint>
#include <memory>
#include <optional>

namespace capgraph::detail {

struct DetachedCapture;

/// An `if_then`, `switch_on` or loop, with its bodies recorded.
struct Branching {
  Flow kind;
  const int* value;
  std::optional<std::int64_t> max_passes;
  std::vector<std::shared_ptr<const DetachedCapture>> bodies;
};

/// Empty nodes that stand for branchings. A conditional node can't be copied, so in a detached
/// capture it waits to be made until the detached capture reaches its final graph.
using Placeholders = std::unordered_map<CUgraphNode, Branching>;

/// Work that is meant for an existing graph, recorded in one of its own.
///
/// CUDA can capture straight into a graph, but destroys that graph if the capture fails; for a
/// conditional body, the outer graph is left with a dangling pointer, and crashes the driver.
struct DetachedCapture {
  OwnedGraph graph;
  Placeholders placeholders;
};

/// Where detached captures and branchings are put.
struct Destination {
  CUgraph graph;
  CUgraph outermost;  ///< Holds whatever the new nodes need kept alive.
  Bodies& bodies;
  Context context;
  Place place;
};

enum class DetachedUse { conditional_body, existing_graph };

/// @throws Error that names a node which can't be copied there.
void require_portable(const DetachedCapture& detached, DetachedUse use, Place place);

/// Copies the detached capture's nodes in, its roots after `after`.
/// @returns the copies that nothing follows, or `after` for an empty detached capture.
Links copy_into(const std::shared_ptr<const DetachedCapture>& detached, const Destination& to,
                const Links& after);

}  // namespace capgraph::detail
