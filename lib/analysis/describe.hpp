#pragma once

#include "analysis/driver_graph.hpp"

#include <string>

namespace capgraph::detail {

/// A few words for a person: "kernel scale<float>", "copy of 64 bytes".
std::string describe(CUgraphNode node, Place place);

/// "(4, 1, 1)"
std::string to_text(dim3 size);

}  // namespace capgraph::detail
