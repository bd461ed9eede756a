#include "graph/graph_state.hpp"

#include <algorithm>

namespace capgraph::detail {

Graph GraphState::own(OwnedGraph graph, Bodies bodies) {
  Graph result;
  GraphView& view = result;
  view.state_ = result.owned_ = std::make_shared<GraphState>();
  view.handle_ = graph.get();
  view.state_->graph_ = std::move(graph);
  view.state_->bodies = std::move(bodies);
  return result;
}

GraphView GraphState::borrow(CUgraph graph, const Context& context) {
  GraphView view;
  view.state_ = std::make_shared<GraphState>();
  view.handle_ = graph;
  view.state_->borrowed_ = true;
  view.state_->graph_ = {graph, context};
  return view;
}

GraphState::~GraphState() {
  if (borrowed_) graph_.release();
}

GraphState& GraphState::of(const GraphView& view, Place place) {
  if (!view.state_) {
    misuse("the graph is empty: it was never set, or was moved from or released.", place);
  }
  if (!view.state_->alive(view.owner_)) {
    misuse("the view has outlived its graph, or the node that held it.", place);
  }
  view.state_->check_context(place);
  return *view.state_;
}

GraphState& GraphState::of(const Node& node, Place place) {
  if (!node.state_) misuse("the node is null.", place);
  if (!node.state_->graph_) misuse("the node has outlived its graph.", place);
  if (!node.state_->alive(node.slot_)) misuse("the node was removed from its graph.", place);
  node.state_->check_context(place);
  return *node.state_;
}

void GraphState::check_context(Place place) const {
  if (context().alive()) return;
  throw Error(cudaErrorContextIsDestroyed, "the graph's device was reset. Make the graph again.",
              place);
}

OwnedGraph GraphState::disown(Graph& owner) noexcept {
  const std::shared_ptr<GraphState> owned = std::move(owner.owned_);
  const GraphView view = std::exchange<GraphView>(owner, {});
  // An owner that was moved into a plain view has left its graph to live as long as that does.
  const bool moved_into_view = !view.state_ && view.handle_ != nullptr;
  if (!owned || moved_into_view) return {};
  return std::move(owned->graph_);
}

CUgraph GraphState::handle_if_alive(const GraphView& view) noexcept {
  return view.state_ && view.state_->alive(view.owner_) ? view.handle_ : nullptr;
}

bool GraphState::alive(std::size_t slot) const noexcept {
  if (!graph_) return false;
  for (; slot != 0; slot = slots_[slot].owner) {
    if (slots_[slot].handle == nullptr) return false;
  }
  return true;
}

bool GraphState::contains(const GraphView& view, const Node& node) noexcept {
  return node.state_ && node.state_ == view.state_ && node.state_->alive(node.slot_) &&
         node.state_->slots_[node.slot_].graph == view.handle_;
}

CUgraphNode GraphState::member(const GraphView& view, const Node& node, Place place) {
  if (contains(view, node)) return node.handle_;
  of(node, place);
  misuse("the node belongs to another graph.", place);
}

void GraphState::members(const GraphView& view, NodeList nodes, Links& links, Place place) {
  links.nodes.clear();
  links.data.clear();
  for (const Node& node : nodes) links.nodes.push_back(member(view, node, place));
  if (nodes.size() < 2) return;
  std::vector<CUgraphNode> sorted = links.nodes;
  std::sort(sorted.begin(), sorted.end());
  if (std::adjacent_find(sorted.begin(), sorted.end()) != sorted.end()) {
    misuse("duplicate dependency: the list names a node twice.", place);
  }
}

Node GraphState::make_node(std::size_t slot) {
  Node node;
  node.state_ = shared_from_this();
  node.slot_ = slot;
  node.handle_ = slots_[slot].handle;
  return node;
}

Node GraphState::added(const GraphView& view, CUgraphNode handle) {
  slots_.push_back({handle, view.handle_, view.owner_});
  return make_node(slots_.size() - 1);
}

Node GraphState::known(Slot wanted) {
  for (; indexed_ < slots_.size(); ++indexed_) slot_of_[slots_[indexed_].handle] = indexed_;
  const auto found = slot_of_.find(wanted.handle);
  if (found != slot_of_.end() && alive(found->second)) return make_node(found->second);
  slots_.push_back(wanted);
  return make_node(slots_.size() - 1);
}

Node GraphState::search(const GraphView& view, CUgraphNode handle, Place place) {
  if (handle == nullptr) return {};
  for (CUgraphNode node : nodes_of(view.handle_, place)) {
    if (node == handle) return known(view, handle);
    for (CUgraph graph : graphs_inside(node, type_of(node, place), bodies, place)) {
      if (Node found = search(inner(known(view, node), graph), handle, place)) return found;
    }
  }
  return {};
}

bool GraphState::in_conditional(const GraphView& view, Place place) const {
  for (std::size_t slot = view.owner_; slot != 0; slot = slots_[slot].owner) {
    if (type_of(slots_[slot].handle, place) == CU_GRAPH_NODE_TYPE_CONDITIONAL) return true;
  }
  return false;
}

GraphView GraphState::inner(const Node& owner, CUgraph graph) {
  GraphView view;
  view.state_ = shared_from_this();
  view.handle_ = graph;
  view.owner_ = owner.slot_;
  return view;
}

void GraphState::removed(const Node& node) {
  bodies.erase(node.handle_);
  slots_[node.slot_].handle = nullptr;
}

}  // namespace capgraph::detail
