#pragma once

#include <cuda.h>

namespace capgraph::detail {

/// What the library knows about a type of node.
struct NodeTypeInfo {
  enum Trait : unsigned {
    known = 1U,             ///< Not so for a type that a newer CUDA has added.
    copyable = 2U,          ///< The library can add one like it to another graph.
    fits_conditional = 4U,  ///< A conditional node's body may hold it.
  };
  const char* name;
  unsigned traits;

  [[nodiscard]] bool is(Trait trait) const { return (traits & trait) != 0; }
};

const NodeTypeInfo& info_of(CUgraphNodeType type);

inline const char* type_name(CUgraphNodeType type) { return info_of(type).name; }

}  // namespace capgraph::detail
