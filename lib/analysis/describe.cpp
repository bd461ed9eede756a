#include "analysis/describe.hpp"

#include "base/text.hpp"
#include "cuda/function.hpp"

namespace capgraph::detail {

std::string describe(CUgraphNode node, Place place) {
  const CUgraphNodeType type = type_of(node, place);
  const auto of_bytes = [&](std::size_t bytes) {
    return text("{} of {} bytes", type_name(type), bytes);
  };
  switch (type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
      return "kernel " +
             short_name(name_of(read_node(driver().kernel_node_get_params, node, place).func));
    case CU_GRAPH_NODE_TYPE_MEMCPY: {
      const auto copy = read_node(driver().memcpy_node_get_params, node, place);
      return of_bytes(copy.WidthInBytes * copy.Height * copy.Depth);
    }
    case CU_GRAPH_NODE_TYPE_MEMSET: {
      const auto fill = read_node(driver().memset_node_get_params, node, place);
      return of_bytes(fill.width * fill.elementSize * fill.height);
    }
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
      return of_bytes(read_node(driver().alloc_node_get_params, node, place).bytesize);
    default: return type_name(type);
  }
}

std::string to_text(dim3 size) { return text("({}, {}, {})", size.x, size.y, size.z); }

}  // namespace capgraph::detail
