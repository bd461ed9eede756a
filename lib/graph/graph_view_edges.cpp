// GraphView: listing, adding and removing edges.

#include <capgraph/graph_view.hpp>

#include "base/text.hpp"
#include "graph/driver_params.hpp"
#include "graph/graph_state.hpp"
#include "graph/restrictions.hpp"

#include <algorithm>
#include <numeric>

namespace capgraph {
namespace {

using detail::GraphState;

/// Edges in the driver's form. A batch is checked whole before the driver sees it, since a failed
/// call may leave some of it applied.
class Batch {
 public:
  Batch(const GraphView& view, const std::vector<Edge>& edges, Place place)
      : graph_(view.get()), place_(place) {
    GraphState::of(view, place);
    for (const Edge& edge : edges) {
      from_.push_back(GraphState::member(view, edge.from, place));
      to_.push_back(GraphState::member(view, edge.to, place));
      data_.push_back(detail::to_driver(edge.data));
    }
  }

  void add() {
    for (std::size_t i = 0; i < to_.size(); ++i) check_new(i);
    const auto refuse_existing = [&] {
      look_up([&](std::size_t, const CUgraphEdgeData* existing) {
        if (existing != nullptr) {
          detail::misuse("duplicate dependency: that edge exists already.", place_);
        }
      });
    };
    if (to_.empty()) return;
    // One edge can't be half applied, so its look-up is needed only to explain a failure.
    if (to_.size() > 1) refuse_existing();
    const CUresult status = detail::driver().graph_add_edges(graph_, from_.data(), to_.data(),
                                                             data_.data(), to_.size());
    if (status != CUDA_SUCCESS) refuse_existing();
    detail::check(status, "cudaGraphAddDependencies", place_);
  }

  void remove() {
    look_up([&](std::size_t i, const CUgraphEdgeData* existing) {
      if (existing == nullptr) detail::misuse("there is no such dependency to remove.", place_);
      data_[i] = *existing;
    });
    if (to_.empty()) return;
    detail::check_removal(detail::driver().graph_remove_edges(graph_, from_.data(), to_.data(),
                                                              data_.data(), to_.size()),
                          graph_, "cudaGraphRemoveDependencies", place_);
  }

 private:
  void check_new(std::size_t i) const {
    if (from_[i] == to_[i]) detail::misuse("a node that depends on itself is a cycle.", place_);
    const auto is_kernel = [&](CUgraphNode node) {
      return detail::type_of(node, place_) == CU_GRAPH_NODE_TYPE_KERNEL;
    };
    const CUgraphEdgeData& data = data_[i];
    if (data.to_port != 0 || data.from_port > CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER ||
        (data.from_port != 0 && !is_kernel(from_[i]))) {
      detail::misuse("the edge names a port that its node doesn't have.", place_);
    }
    if (data.type != 0 && !(is_kernel(from_[i]) && is_kernel(to_[i]))) {
      detail::misuse("a programmatic edge must join two kernel nodes.", place_);
    }
  }

  /// Calls `visit` with each edge's index and its data in the graph, or null. Each node's
  /// dependencies are read once.
  template <class Visit>
  void look_up(Visit visit) const {
    std::vector<std::size_t> order(to_.size());
    std::iota(order.begin(), order.end(), 0);
    const auto ends = [&](std::size_t i) { return std::pair(to_[i], from_[i]); };
    std::sort(order.begin(), order.end(),
              [&](std::size_t a, std::size_t b) { return ends(a) < ends(b); });

    detail::Links links;
    std::unordered_map<CUgraphNode, CUgraphEdgeData> existing;
    for (std::size_t at = 0; at < order.size(); ++at) {
      const std::size_t i = order[at];
      if (at > 0 && ends(order[at - 1]) == ends(i)) {
        detail::misuse("duplicate dependency: the list names an edge twice.", place_);
      }
      if (at == 0 || to_[order[at - 1]] != to_[i]) {
        detail::read_dependencies(to_[i], links, place_);
        existing = decltype(existing)();
        for (std::size_t k = 0; k < links.nodes.size(); ++k) {
          existing[links.nodes[k]] = links.data[k];
        }
      }
      const auto found = existing.find(from_[i]);
      visit(i, found != existing.end() ? &found->second : nullptr);
    }
  }

  CUgraph graph_;
  Place place_;
  std::vector<CUgraphNode> from_;
  std::vector<CUgraphNode> to_;
  std::vector<CUgraphEdgeData> data_;
};

std::vector<Edge> pair_up(NodeList from, NodeList to, Place place) {
  if (from.size() != to.size()) {
    detail::misuse(
        detail::text("the lists are of unequal length: {} and {} nodes.", from.size(), to.size()),
        place);
  }
  std::vector<Edge> edges;
  edges.reserve(from.size());
  for (std::size_t i = 0; i < from.size(); ++i) edges.push_back({from.begin()[i], to.begin()[i]});
  return edges;
}

}  // namespace

std::vector<Edge> GraphView::edges(Place place) const {
  std::vector<Edge> result;
  for (const Node& node : nodes(place)) {
    for (const Link& link : node.dependencies(place)) {
      result.push_back({link.node, node, link.data});
    }
  }
  return result;
}

std::size_t GraphView::edge_count(Place place) const {
  detail::Links& links = GraphState::of(*this, place).scratch;
  std::size_t count = 0;
  for (CUgraphNode node : detail::nodes_of(handle_, place)) {
    detail::read_dependencies(node, links, place);
    count += links.nodes.size();
  }
  return count;
}

void GraphView::add_dependency(const Node& from, const Node& to, EdgeData data, Place place) {
  add_dependencies(std::vector<Edge>{{from, to, data}}, place);
}

void GraphView::add_dependencies(const std::vector<Edge>& edges, Place place) {
  Batch(*this, edges, place).add();
}

void GraphView::add_dependencies(NodeList from, NodeList to, Place place) {
  add_dependencies(pair_up(from, to, place), place);
}

void GraphView::remove_dependency(const Node& from, const Node& to, Place place) {
  remove_dependencies(std::vector<Edge>{{from, to}}, place);
}

void GraphView::remove_dependencies(const std::vector<Edge>& edges, Place place) {
  Batch(*this, edges, place).remove();
}

void GraphView::remove_dependencies(NodeList from, NodeList to, Place place) {
  remove_dependencies(pair_up(from, to, place), place);
}

}  // namespace capgraph
