#pragma once

#include "analysis/driver_graph.hpp"
#include "cuda/owned.hpp"

#include <capgraph/graph.hpp>

#include <memory>
#include <unordered_map>
#include <vector>

namespace capgraph::detail {

/// What a `Graph` shares with its views and nodes, so that each can tell whether it is still valid.
///
/// Every node that the user has seen has a slot. Slots are never reused, though handles are.
class GraphState : public std::enable_shared_from_this<GraphState> {
 public:
  static Graph own(OwnedGraph graph, Bodies bodies = {});
  static GraphView borrow(CUgraph graph, const Context& context);

  GraphState() = default;
  GraphState(const GraphState&) = delete;
  GraphState& operator=(const GraphState&) = delete;
  ~GraphState();

  /// These throw unless the view or node can be used.
  static GraphState& of(const GraphView& view, Place place);
  static GraphState& of(const Node& node, Place place);

  /// Ends every view's and node's life, and hands the graph back.
  static OwnedGraph disown(Graph& owner) noexcept;

  static CUgraph handle_if_alive(const GraphView& view) noexcept;
  static bool contains(const GraphView& view, const Node& node) noexcept;

  /// @throws Error unless `node` is in `view`.
  static CUgraphNode member(const GraphView& view, const Node& node, Place place);

  /// Overwrites `links`.
  /// @throws Error unless each is in `view`, once.
  static void members(const GraphView& view, NodeList nodes, Links& links, Place place);

  /// For a node that was just added to `view`.
  Node added(const GraphView& view, CUgraphNode handle);

  /// For a node that the driver names as being in `view`, or in the graph of `sibling`.
  Node known(const GraphView& view, CUgraphNode handle) {
    return known({handle, view.handle_, view.owner_});
  }
  Node known(const Node& sibling, CUgraphNode handle) {
    const Slot& slot = slots_[sibling.slot_];
    return known({handle, slot.graph, slot.owner});
  }

  /// Looks in inner graphs too; null if it is nowhere.
  Node search(const GraphView& view, CUgraphNode handle, Place place);

  /// Whether the view is of a conditional node's body, or of a graph inside one.
  [[nodiscard]] bool in_conditional(const GraphView& view, Place place) const;

  GraphView inner(const Node& owner, CUgraph graph);
  void removed(const Node& node);

  [[nodiscard]] CUgraph outermost() const noexcept { return graph_.get(); }
  [[nodiscard]] const Context& context() const noexcept { return graph_.context(); }

  Bodies bodies;
  Functions functions;
  Links scratch;  ///< Saves an allocation for each node added.

 private:
  struct Slot {
    CUgraphNode handle;  ///< Null once removed.
    CUgraph graph;
    std::size_t owner;  ///< The slot of the node that holds `graph`.
  };

  [[nodiscard]] bool alive(std::size_t slot) const noexcept;
  void check_context(Place place) const;
  Node known(Slot wanted);
  Node make_node(std::size_t slot);

  OwnedGraph graph_;
  bool borrowed_ = false;
  std::vector<Slot> slots_{Slot{}};  // Slot 0 stands for the outermost graph.

  // Filled in only when a handle is looked up, so that building a graph needs no hashing.
  std::unordered_map<CUgraphNode, std::size_t> slot_of_;
  std::size_t indexed_ = 1;
};

}  // namespace capgraph::detail
