#include "analysis/kernel_grids.hpp"

#include "analysis/positions.hpp"
#include "common/hash.hpp"
#include "common/kernel_info.hpp"
#include "tape/cluster_count.hpp"

#include <algorithm>

namespace capgraph::detail {
namespace {

using Route = KernelGrids::Route;

/// To a node's n-th dependency. A chain's routes are consecutive, so they need no sorting.
Route step(Route from, std::size_t n) { return n == 0 ? from + 1 : mix(mix(from, 1), n); }

Route route_of_leaves(Route owner) { return step(owner, SIZE_MAX); }

constexpr auto by_route = [](const auto& a, const auto& b) { return a.route < b.route; };
constexpr auto by_function = [](const auto& a, const auto& b) { return a.function < b.function; };

/// Whether `next` may find its own kernel, with another grid, among the nodes with its route.
template <class Iterator, class Kernel>
bool may_change_grid(Iterator first, Iterator last, const Kernel& next) {
  if (first == last || first->function == nullptr || next.function == nullptr) return true;
  std::tie(first, last) = std::equal_range(first, last, next, by_function);
  return first != last && !(same(first->grid, next.grid) && same(last[-1].grid, next.grid));
}

}  // namespace

KernelGrids KernelGrids::of(CUgraph graph, const Bodies& bodies, Place place, Route owner) {
  KernelGrids grids;
  grids.leaves_ = grids.add_graph(graph, owner, bodies, place);
  grids.sort();
  return grids;
}

KernelGrids KernelGrids::of_chain(const std::vector<CUgraphNode>& nodes, Place place) {
  KernelGrids grids;
  grids.kernels_.reserve(nodes.size());
  const Bodies none;
  Route route = route_of_leaves(0);
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node, route = step(route, 0)) {
    grids.add_node(*node, route, none, place);
  }
  grids.sort();
  return grids;
}

void KernelGrids::sort() {
  if (std::is_sorted(kernels_.begin(), kernels_.end())) return;
  std::sort(kernels_.begin(), kernels_.end());
}

KernelGrids KernelGrids::of(CUgraphNode node, Route route, CUfunction function, dim3 grid) {
  KernelGrids grids;
  grids.kernels_.push_back({route, node, function, grid});
  return grids;
}

std::vector<CUgraphNode> KernelGrids::add_graph(CUgraph graph, Route owner, const Bodies& bodies,
                                                Place place) {
  struct Visit {
    std::size_t first_edge = 0;
    std::size_t end_edge = 0;
    std::size_t unvisited_dependents = 0;
    Route route = 0;
  };
  const std::vector<CUgraphNode> nodes = nodes_of(graph, place);
  std::vector<Visit> visits(nodes.size());
  std::vector<std::uint32_t> edges;
  edges.reserve(nodes.size());
  if (kernels_.empty()) kernels_.reserve(nodes.size());
  Positions positions(nodes);
  Links links;
  for (std::uint32_t i = 0; i < nodes.size(); ++i) {
    read_dependencies(nodes[i], links, place);
    visits[i].first_edge = edges.size();
    for (CUgraphNode earlier : links.nodes) {
      ++visits[edges.emplace_back(positions.of(earlier, i))].unvisited_dependents;
    }
    visits[i].end_edge = edges.size();
  }

  std::vector<CUgraphNode> leaves;
  std::vector<std::uint32_t> ready;
  for (std::uint32_t i = 0; i < nodes.size(); ++i) {
    if (visits[i].unvisited_dependents > 0) continue;
    visits[i].route = route_of_leaves(owner);
    leaves.push_back(nodes[i]);
    ready.push_back(i);
  }
  while (!ready.empty()) {
    const Visit& visit = visits[ready.back()];
    add_node(nodes[ready.back()], visit.route, bodies, place);
    ready.pop_back();
    for (std::size_t edge = visit.first_edge; edge < visit.end_edge; ++edge) {
      Visit& earlier = visits[edges[edge]];
      // A sum, since the order of the leaves must not matter.
      earlier.route += step(visit.route, edge - visit.first_edge);
      if (--earlier.unvisited_dependents == 0) ready.push_back(edges[edge]);
    }
  }
  return leaves;
}

void KernelGrids::add_node(CUgraphNode node, Route route, const Bodies& bodies, Place place) {
  const CUgraphNodeType type = type_of(node, place);
  if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
    const auto kernel = read_node(driver().kernel_node_get_params, node, place);
    kernels_.push_back(
        {route, node, kernel.func, {kernel.gridDimX, kernel.gridDimY, kernel.gridDimZ}});
    return;
  }
  if (type == CU_GRAPH_NODE_TYPE_GRAPH) children_.emplace_back(node, route);
  for (CUgraph inner : graphs_inside(node, type, bodies, place)) {
    add_graph(inner, route, bodies, place);
    route = step(route, 1);
  }
}

std::vector<CUgraphNode> KernelGrids::stale_in(const KernelGrids& next) const {
  std::vector<CUgraphNode> stale;
  auto first = kernels_.begin();
  auto last = first;
  for (const Kernel& kernel : next.kernels_) {
    if (first == last || first->route != kernel.route) {
      // Nearly always, the two have the same routes.
      const bool follows = last != kernels_.end() && last->route == kernel.route;
      first = last = follows ? last : std::lower_bound(last, kernels_.end(), kernel, by_route);
      while (last != kernels_.end() && last->route == kernel.route) ++last;
    }
    if (may_change_grid(first, last, kernel) && has_cluster_count(driver(), kernel.function)) {
      stale.push_back(kernel.node);
    }
  }
  return stale;
}

void KernelGrids::patch(const KernelGrids& part) {
  for (const Kernel& kernel : part.kernels_) {
    const auto [first, last] = std::equal_range(kernels_.begin(), kernels_.end(), kernel, by_route);
    if (last - first == 1) {
      *first = kernel;
    } else if (first != last && first->function != nullptr &&
               !std::binary_search(first, last, kernel)) {
      std::fill(first, last, Kernel{kernel.route, nullptr, nullptr, {}});
    }
  }
}

bool KernelGrids::are_ambiguous() const {
  const auto clash = [](const Kernel& a, const Kernel& b) {
    return a.route == b.route && a.function == b.function && !same(a.grid, b.grid);
  };
  return std::adjacent_find(kernels_.begin(), kernels_.end(), clash) != kernels_.end();
}

KernelGrids::Routes KernelGrids::routes() const {
  Routes routes(children_.begin(), children_.end());
  for (const Kernel& kernel : kernels_) routes[kernel.node] = kernel.route;
  return routes;
}

}  // namespace capgraph::detail
