#pragma once

#include "graph/survey.hpp"

namespace capgraph::detail {

/// The driver refuses to update a graph that has a memset of memory which the graph allocates, and
/// no node of such a graph can be removed. So this points each of those memsets at a word that
/// nothing reads, and has a kernel do its work.
void replace_scratch_memsets(CUgraph graph, const Survey& found, const Context& context,
                             Place place);

}  // namespace capgraph::detail
