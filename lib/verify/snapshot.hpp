#pragma once

#include "analysis/graph_analysis.hpp"

#include <cstddef>
#include <string>
#include <vector>

namespace capgraph::detail {

/// A copy of all that decides what a graph does, to compare two recordings of one body. What is
/// new in each recording by design (scratch addresses, staging buffers, handles) is left out.
struct Snapshot {
  struct Field {
    enum class Kind {
      exact,
      user_struct,     ///< May hold padding.
      library_struct,  ///< Of a kernel from outside the program, such as cuBLAS's.
    };
    std::string name;
    Kind kind;
    std::vector<std::byte> bytes;
  };
  struct Item {
    std::string label;
    std::vector<Field> fields;
    bool understood = true;  ///< If not, equal fields don't prove equal work.
  };

  Shape shape;
  std::vector<Item> items;
};

Snapshot take_snapshot(const GraphAnalysis& found, const Context& context, Place place);

}  // namespace capgraph::detail
