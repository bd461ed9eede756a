#include "analysis/ambiguous_leaves.hpp"

#include "common/hash.hpp"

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

/// Mixed twice, so that two equal hashes don't cancel.
std::size_t combine(std::size_t hash, std::size_t next) { return mix(mix(hash, 1), next); }

/// Without recursion, since a chain may be very long.
void accumulate(Ancestry& leaf, Ancestries& all) {
  std::vector<std::pair<Ancestry*, std::size_t>> path = {{&leaf, 0}};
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

std::vector<CUgraphNode> ambiguous_leaves(const std::vector<CUgraphNode>& nodes, const Marks& marks,
                                          Place place) {
  Ancestries all;
  Links links;
  for (CUgraphNode handle : nodes) {
    read_dependencies(handle, links, place);
    for (CUgraphNode earlier : links.nodes) all[earlier].followed = true;
    Ancestry& node = all[handle];
    node.plain = node.marked = type_of(handle, place);
    node.dependencies = links.nodes;
  }
  for (const auto& [handle, mark] : marks) all[handle].marked = combine(all[handle].marked, mark);

  std::vector<CUgraphNode> leaves;
  std::unordered_map<std::size_t, std::size_t> marked_by_plain;
  bool confusable = false;
  for (CUgraphNode handle : nodes) {
    Ancestry& node = all[handle];
    if (node.followed) continue;
    leaves.push_back(handle);
    accumulate(node, all);
    confusable |= marked_by_plain.emplace(node.plain, node.marked).first->second != node.marked;
  }
  return confusable ? leaves : std::vector<CUgraphNode>();
}

}  // namespace capgraph::detail
