#pragma once

#include "analysis/driver_graph.hpp"

#include <functional>

// Reads a node of any type, for whatever describes, copies or compares nodes.
namespace capgraph::detail {

/// Is told the name and the bytes of one value that decides what a node does.
using FieldSink = std::function<void(const char* name, const void* bytes, std::size_t size)>;

struct NodeContents {
  /// Complete only for a `NodeTypeInfo::copyable` type. It points into the node.
  CUgraphNodeParams params;
  std::size_t bytes = 0;   ///< How much a copy or memset writes, or an allocation holds.
  bool understood = true;  ///< If not, the node does things that its fields don't show.
};

/// @param sink is given each field, without padding. A kernel's arguments and the nodes of inner
///   graphs aren't fields; see `arguments_of` and `graphs_inside`.
NodeContents read_contents(CUgraphNode node, const Context& context, Place place,
                           const FieldSink& sink = {});

}  // namespace capgraph::detail
