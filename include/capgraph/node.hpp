#pragma once

#include <capgraph/node_params.hpp>
#include <capgraph/place.hpp>

#include <cuda_runtime_api.h>

#include <cstddef>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <vector>

namespace capgraph {
namespace detail {
class GraphState;
}  // namespace detail

class GraphView;
struct Link;

/// Numbered as `cudaGraphNodeType`.
enum class NodeType {
  kernel,
  copy,
  memset,
  host,
  child_graph,
  empty,
  event_wait,
  event_record,
  semaphore_signal,
  semaphore_wait,
  allocation,
  free,
  batch_memory_operation,
  conditional,
};

[[nodiscard]] const char* to_string(NodeType type);
std::ostream& operator<<(std::ostream& out, NodeType type);

enum class EdgeType : unsigned char { full, programmatic };

/// By default an edge waits for its first node to finish. Ports are CUDA's
/// (`cudaGraphKernelNodePort...`), and only kernels have others than 0.
struct EdgeData {
  EdgeType type = EdgeType::full;
  unsigned char from_port = 0;
  unsigned char to_port = 0;

  /// Lets the second kernel start before the first has finished; see `wait_for_previous`.
  static constexpr EdgeData programmatic() noexcept {
    return {EdgeType::programmatic, cudaGraphKernelNodePortProgrammatic, 0};
  }

  bool operator==(const EdgeData& other) const noexcept {
    return type == other.type && from_port == other.from_port && to_port == other.to_port;
  }
  bool operator!=(const EdgeData& other) const noexcept { return !(*this == other); }
};

struct KernelAttributes {
  bool cooperative = false;
  dim3 cluster{0, 0, 0};  ///< Zeros for none.
  int priority = 0;       ///< Honoured under `InstantiateFlags::node_priority`.
  int carveout = 0;       ///< Percent of L1 to use as shared memory; needs a CUDA 12.5 driver.
};

/// A view of a node: cheap to copy, comparable and hashable. Using one that is null, was removed,
/// or has outlived its graph throws `Error`, as does asking a node for another kind's parameters.
class Node {
 public:
  Node() = default;

  [[nodiscard]] cudaGraphNode_t get() const noexcept { return handle_; }
  explicit operator bool() const noexcept { return handle_ != nullptr; }

  [[nodiscard]] NodeType type(Place place = Place::here()) const;
  [[nodiscard]] std::vector<Link> dependencies(Place place = Place::here()) const;
  [[nodiscard]] std::vector<Link> dependents(Place place = Place::here()) const;

  [[nodiscard]] KernelParams kernel(Place place = Place::here()) const;
  [[nodiscard]] CopyParams copy(Place place = Place::here()) const;
  [[nodiscard]] MemsetParams memset(Place place = Place::here()) const;
  [[nodiscard]] HostParams host(Place place = Place::here()) const;
  [[nodiscard]] EventRecordParams event_record(Place place = Place::here()) const;
  [[nodiscard]] EventWaitParams event_wait(Place place = Place::here()) const;
  [[nodiscard]] AllocationParams allocation(Place place = Place::here()) const;
  [[nodiscard]] FreeParams free(Place place = Place::here()) const;

  /// The node's own copy of the graph. Edits to it change the node.
  [[nodiscard]] GraphView child_graph(Place place = Place::here()) const;

  /// The graphs of a conditional node that capgraph added.
  [[nodiscard]] std::vector<GraphView> bodies(Place place = Place::here()) const;

  /// Changes a kernel, copy, memset, host or event node. Executables made earlier keep the old.
  void set(const NodeParams& params, Place place = Place::here()) const;

  [[nodiscard]] KernelAttributes attributes(Place place = Place::here()) const;
  void set_attributes(const KernelAttributes& attributes, Place place = Place::here()) const;
  void copy_attributes_from(const Node& source, Place place = Place::here()) const;

  bool operator==(const Node& other) const noexcept {
    return state_ == other.state_ && slot_ == other.slot_;
  }
  bool operator!=(const Node& other) const noexcept { return !(*this == other); }
  bool operator<(const Node& other) const noexcept {
    return state_ != other.state_ ? state_ < other.state_ : slot_ < other.slot_;
  }

 private:
  friend class detail::GraphState;

  std::shared_ptr<detail::GraphState> state_;
  std::size_t slot_ = 0;
  cudaGraphNode_t handle_ = nullptr;
};

/// The node at the far end of an edge.
struct Link {
  Node node;
  EdgeData data;
};

struct Edge {
  Node from;
  Node to;
  EdgeData data{};
};

/// A parameter that takes nothing, a node, `{a, b}` or a vector of nodes. It borrows them.
class NodeList {
 public:
  NodeList() = default;
  NodeList(const Node& node) noexcept : NodeList(&node, 1) {}
  NodeList(std::initializer_list<Node> nodes) noexcept : NodeList(nodes.begin(), nodes.size()) {}
  NodeList(const std::vector<Node>& nodes) noexcept : NodeList(nodes.data(), nodes.size()) {}

  [[nodiscard]] const Node* begin() const noexcept { return first_; }
  [[nodiscard]] const Node* end() const noexcept { return first_ + size_; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

 private:
  NodeList(const Node* first, std::size_t size) noexcept : first_(first), size_(size) {}

  const Node* first_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace capgraph

template <>
struct std::hash<capgraph::Node> {
  std::size_t operator()(const capgraph::Node& node) const noexcept {
    return std::hash<cudaGraphNode_t>()(node.get());
  }
};
