#include "graph/exits.hpp"

namespace capgraph::detail {
namespace {

/// Hashes of a node with all that it follows, without and with the marks.
struct Ancestry {
  std::size_t plain = 0;
  std::size_t marked = 0;
  std::vector<CUgraphNode> dependencies;
  bool followed = false;
  bool visited = false;
};
using Ancestries = std::unordered_map<CUgraphNode, Ancestry>;

std::size_t combine(std::size_t hash, std::size_t next) {
  return ((hash << 7U | hash >> 57U) ^ next) * 0x9e3779b97f4a7c15ULL;
}

/// Without recursion, since a chain may be very long.
void accumulate(Ancestry& exit, Ancestries& all) {
  std::vector<std::pair<Ancestry*, std::size_t>> path = {{&exit, 0}};
  while (!path.empty()) {
    auto& [node, next] = path.back();
    if (next == node->dependencies.size()) {
      path.pop_back();
    } else if (Ancestry& earlier = all[node->dependencies[next]]; !earlier.visited) {
      earlier.visited = true;
      path.emplace_back(&earlier, 0);
    } else {
      node->plain = combine(node->plain, earlier.plain);
      node->marked = combine(node->marked, earlier.marked);
      ++next;
    }
  }
}

}  // namespace

std::vector<CUgraphNode> confusable_exits(const std::vector<CUgraphNode>& nodes,
                                          const std::function<std::size_t(std::size_t)>& mark_of,
                                          Place place) {
  Ancestries all;
  Links links;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    read_dependencies(nodes[i], links, place);
    for (CUgraphNode earlier : links.nodes) all[earlier].followed = true;
    Ancestry& node = all[nodes[i]];
    node.plain = type_of(nodes[i], place) + std::size_t{1};
    node.marked = combine(node.plain, mark_of(i));
    node.dependencies = links.nodes;
  }

  std::vector<CUgraphNode> exits;
  std::unordered_map<std::size_t, std::size_t> marked_by_plain;
  bool confusable = false;
  for (CUgraphNode handle : nodes) {
    Ancestry& node = all[handle];
    if (node.followed) continue;
    exits.push_back(handle);
    accumulate(node, all);
    confusable |= marked_by_plain.emplace(node.plain, node.marked).first->second != node.marked;
  }
  return confusable ? exits : std::vector<CUgraphNode>();
}

}  // namespace capgraph::detail
