#include "analysis/node_types.hpp"

#include <array>

namespace capgraph::detail {

const NodeTypeInfo& info_of(CUgraphNodeType type) {
  constexpr unsigned stays = NodeTypeInfo::known;
  constexpr unsigned copyable = stays | NodeTypeInfo::copyable;
  constexpr unsigned anywhere = copyable | NodeTypeInfo::fits_conditional;
  // In the order of `CUgraphNodeType`.
  static constexpr std::array<NodeTypeInfo, 14> types = {{
      {"kernel", anywhere},
      {"copy", anywhere},
      {"memset", anywhere},
      {"host", copyable},
      {"child graph", anywhere},
      {"empty", anywhere},
      {"event wait", copyable},
      {"event record", copyable},
      {"semaphore signal", stays},
      {"semaphore wait", stays},
      {"allocation", stays},
      {"free", stays},
      {"batch memory operation", stays},
      {"conditional", stays},
  }};
  static constexpr NodeTypeInfo unknown = {"unknown", 0};
  const auto index = static_cast<std::size_t>(type);
  return index < types.size() ? types[index] : unknown;
}

}  // namespace capgraph::detail
