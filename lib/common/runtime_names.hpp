#pragma once

#include <string>
#include <string_view>

namespace capgraph::detail {

/// The runtime function that users know a driver function by: "cudaMalloc" for "cuMemAlloc". One
/// that has no such twin keeps its name.
std::string runtime_name(std::string_view driver_name);

}  // namespace capgraph::detail
