#pragma once

#include "analysis/driver_graph.hpp"

#include <string>

namespace capgraph::detail {

/// A compact Graphviz drawing. Inner graphs are boxes, and programmatic edges are dashed.
std::string to_dot(CUgraph graph, const Bodies& bodies, Place place);

/// Throws an `Error` that gives `errno`'s reason.
[[noreturn]] void cannot_write(const std::string& path, Place place);
void write_file(const std::string& path, const std::string& contents, Place place);

}  // namespace capgraph::detail
