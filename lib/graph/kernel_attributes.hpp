#pragma once

#include "analysis/driver_graph.hpp"

#include <capgraph/node.hpp>

namespace capgraph::detail {

KernelAttributes read_attributes(CUgraphNode kernel, Place place);

/// Sets those that differ from the node's. If one is refused, the node is as it was.
void write_attributes(CUgraphNode kernel, const KernelAttributes& wanted, Place place);

/// `base`, with what a launch of `function` under `config` would have instead.
KernelAttributes attributes_for(const LaunchConfig& config, CUfunction function,
                                KernelAttributes base, Place place);

}  // namespace capgraph::detail
