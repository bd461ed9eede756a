#pragma once

#include <capgraph/node.hpp>

#include <string>
#include <vector>

namespace capgraph {

class Graph;

struct Allocation {
  Node node;
  void* pointer;  ///< The same in every launch; usable by work that follows the node.
};

enum class ConditionalType {
  if_then,     ///< Body 0 runs if the value isn't zero; body 1, if there is one, otherwise.
  while_loop,  ///< The body runs for as long as the value isn't zero.
  switch_on,   ///< The value is the number of the body to run.
};

/// `cudaGraphDebugDotFlags`, to combine with `|`.
enum class DotFlags : unsigned {
  none = 0,
  verbose = 1U << 0U,
  runtime_types = 1U << 1U,
  kernel_params = 1U << 2U,
  copy_params = 1U << 3U,
  memset_params = 1U << 4U,
  host_params = 1U << 5U,
  event_params = 1U << 6U,
  semaphore_signal_params = 1U << 7U,
  semaphore_wait_params = 1U << 8U,
  kernel_attributes = 1U << 9U,
  handles = 1U << 10U,
  allocation_params = 1U << 11U,
  free_params = 1U << 12U,
  batch_memory_operation_params = 1U << 13U,
  extra_topology = 1U << 14U,
  conditional_params = 1U << 15U,
};

constexpr DotFlags operator|(DotFlags a, DotFlags b) noexcept {
  return static_cast<DotFlags>(static_cast<unsigned>(a) | static_cast<unsigned>(b));
}

/// Reads and edits a graph that something else owns: a `Graph`, a child or conditional node, or
/// other code.
///
/// Misuse throws `Error` and leaves the graph as it was; so does using a view after its graph is
/// gone. A graph, with its views and nodes, is for one thread at a time, even to read.
class GraphView {
 public:
  GraphView() = default;

  /// Views a graph of the current context that other code owns. Nothing can tell when that code
  /// destroys it, so the view and its nodes must not be used afterwards. Null gives an empty view.
  [[nodiscard]] static GraphView borrow(cudaGraph_t handle, Place place = Place::here());

  /// Null once the graph is gone.
  [[nodiscard]] cudaGraph_t get() const noexcept;
  explicit operator bool() const noexcept { return get() != nullptr; }

  /// In the order in which they were added.
  [[nodiscard]] std::vector<Node> nodes(Place place = Place::here()) const;
  [[nodiscard]] std::vector<Node> root_nodes(Place place = Place::here()) const;
  [[nodiscard]] std::vector<Edge> edges(Place place = Place::here()) const;
  [[nodiscard]] std::size_t node_count(Place place = Place::here()) const;
  [[nodiscard]] std::size_t root_count(Place place = Place::here()) const;
  [[nodiscard]] std::size_t edge_count(Place place = Place::here()) const;

  /// False for a node that was removed, or is in an inner graph.
  [[nodiscard]] bool contains(const Node& node) const noexcept;

  Node add(const NodeParams& params, NodeList after = {}, Place place = Place::here());
  Allocation add_allocation(const AllocationParams& params, NodeList after = {},
                            Place place = Place::here());

  /// Adds a copy of `child`, which must be a graph that can be cloned.
  Node add_child(const GraphView& child, NodeList after = {}, Place place = Place::here());

  /// A value for one conditional node of this graph, which kernels set with
  /// `cudaGraphSetConditional`. With `initial`, each launch starts from that.
  [[nodiscard]] cudaGraphConditionalHandle add_condition(std::optional<unsigned> initial = {},
                                                         Place place = Place::here());

  /// Fill its `Node::bodies()` afterwards. Two bodies for `if_then`, and `switch_on`, need a CUDA
  /// 12.8 driver.
  Node add_conditional(ConditionalType type, cudaGraphConditionalHandle condition,
                       unsigned body_count = 1, NodeList after = {}, Place place = Place::here());

  /// Removes its edges too. CUDA removes nothing from a graph with allocation or free nodes.
  void remove(const Node& node, Place place = Place::here());

  void add_dependency(const Node& from, const Node& to, EdgeData data = {},
                      Place place = Place::here());
  void add_dependencies(const std::vector<Edge>& edges, Place place = Place::here());
  /// Pairs the two lists up.
  void add_dependencies(NodeList from, NodeList to, Place place = Place::here());

  /// These remove an edge whatever its data.
  void remove_dependency(const Node& from, const Node& to, Place place = Place::here());
  void remove_dependencies(const std::vector<Edge>& edges, Place place = Place::here());
  void remove_dependencies(NodeList from, NodeList to, Place place = Place::here());

  /// @throws Error if the graph has allocation, free or conditional nodes.
  [[nodiscard]] Graph clone(Place place = Place::here()) const;

  /// In a clone, the copy of one of the original's nodes.
  [[nodiscard]] Node find_clone_of(const Node& original, Place place = Place::here()) const;

  /// A compact Graphviz drawing, with kernel names.
  [[nodiscard]] std::string to_dot(Place place = Place::here()) const;

  /// The driver's own, fuller drawing.
  void write_dot(const std::string& path, DotFlags flags = DotFlags::none,
                 Place place = Place::here()) const;

 private:
  friend class detail::GraphState;

  std::shared_ptr<detail::GraphState> state_;
  cudaGraph_t handle_ = nullptr;
  std::size_t owner_ = 0;  ///< The slot of the node that holds it; 0 for an outermost graph.
};

}  // namespace capgraph
