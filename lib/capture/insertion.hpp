#pragma once

#include "capture/detached_capture.hpp"

#include <functional>

// Puts detached captures and branchings into their final graph. Each may hold the other.
namespace capgraph::detail {

struct Destination {
  CUgraph graph;
  CUgraph outermost;  ///< Holds whatever the new nodes need kept alive.
  Bodies& bodies;
  Context context;
  Place place;
};

/// Lets a branching's bodies be recorded between the addition of two of its nodes.
struct LateBodies {
  std::function<void()> record;  ///< Fills in `Branching::bodies`, which has its size already.
  NodesInARow around{};
};

/// Adds the kernels that read the value, the conditional nodes and their bodies.
/// @returns the last node.
CUgraphNode add_branching(const Branching& branching, const Destination& to, const Links& after,
                          LateBodies* late = nullptr);

/// Copies the detached capture's nodes in, its roots after `after`.
/// @returns the copies that nothing follows, or `after` for an empty detached capture.
Links copy_into(const std::shared_ptr<const DetachedCapture>& detached, const Destination& to,
                const Links& after);

}  // namespace capgraph::detail
