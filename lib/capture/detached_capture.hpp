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
  int priority = 0;  ///< Of its stream, for the kernels that read the value.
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

enum class DetachedUse { conditional_body, existing_graph };

/// @throws Error that names a node which can't be copied there.
void require_portable(const DetachedCapture& detached, DetachedUse use, Place place);

}  // namespace capgraph::detail
