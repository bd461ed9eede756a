#include "analysis/describe.hpp"

#include "analysis/node_reader.hpp"
#include "base/text.hpp"
#include "cuda/function.hpp"

namespace capgraph::detail {

std::string describe(CUgraphNode node, Place place) {
  const NodeContents contents = read_contents(node, {}, place);
  const char* const type = type_name(contents.params.type);
  if (contents.params.type == CU_GRAPH_NODE_TYPE_KERNEL) {
    return text("{} {}", type, short_name(name_of(contents.params.kernel.func)));
  }
  return contents.bytes != 0 ? text("{} of {} bytes", type, contents.bytes) : type;
}

std::string to_text(dim3 size) { return text("({}, {}, {})", size.x, size.y, size.z); }

}  // namespace capgraph::detail
