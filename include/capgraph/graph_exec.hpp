#pragma once

#include <capgraph/graph_view.hpp>
#include <capgraph/stream_ref.hpp>

#include <iosfwd>
#include <memory>
#include <string>

namespace capgraph {
namespace detail {
struct ExecState;
}  // namespace detail

/// `cudaGraphInstantiateFlags`, to combine with `|` and test with `&`.
enum class InstantiateFlags : unsigned {
  none = 0,
  auto_free_on_launch = 1,  ///< Each launch frees what the last one left allocated.
  upload = 2,
  device_launch = 4,
  node_priority = 8,  ///< Kernels run at their own priorities, not the stream's.
};

constexpr InstantiateFlags operator|(InstantiateFlags a, InstantiateFlags b) noexcept {
  return static_cast<InstantiateFlags>(static_cast<unsigned>(a) | static_cast<unsigned>(b));
}
constexpr InstantiateFlags operator&(InstantiateFlags a, InstantiateFlags b) noexcept {
  return static_cast<InstantiateFlags>(static_cast<unsigned>(a) & static_cast<unsigned>(b));
}

/// Numbered as `cudaGraphExecUpdateResult`.
enum class UpdateReason {
  success,
  error,
  topology_changed,
  node_type_changed,
  function_changed,
  parameters_changed,
  not_supported,
  unsupported_function_change,
  attributes_changed,
};

[[nodiscard]] const char* to_string(UpdateReason reason);
std::ostream& operator<<(std::ostream& out, UpdateReason reason);

struct UpdateResult {
  UpdateReason reason = UpdateReason::success;
  Node node{};       ///< The offending node of the new graph, where there is one.
  Node from_node{};  ///< With `node`, the offending edge, where there is one.

  explicit operator bool() const noexcept { return reason == UpdateReason::success; }
};

/// Owns a `cudaGraphExec_t`. It is for one thread at a time.
///
/// Changes apply from the next launch on; those in flight keep what they had. The destructor never
/// throws, and is safe in flight, in mid-capture and after a device reset. While an allocation
/// that a launch made is unfreed, the library keeps the handle alive.
class GraphExec {
 public:
  /// Owns nothing; see `Graph::instantiate`.
  GraphExec() noexcept;
  GraphExec(GraphExec&& other) noexcept;
  GraphExec& operator=(GraphExec&& other) noexcept;
  ~GraphExec();

  /// Takes over an executable of the current context. Without `source`, the graph that it was
  /// instantiated from, its cluster dimensions are unknown: an update that sets any is refused,
  /// and one that drops them isn't noticed. So are its allocations: free them before it goes.
  [[nodiscard]] static GraphExec adopt(cudaGraphExec_t handle, const GraphView& source = {},
                                       Place place = Place::here());

  [[nodiscard]] cudaGraphExec_t get() const noexcept;
  /// Callables patched into host nodes are leaked, since the handle may still run them.
  [[nodiscard]] cudaGraphExec_t release() noexcept;
  explicit operator bool() const noexcept { return get() != nullptr; }

  void launch(StreamRef stream) const;

  /// Does ahead of time the set-up that the first launch would.
  void upload(StreamRef stream) const;

  /// Takes every node's parameters from a graph of the same shape. A refusal changes nothing.
  ///
  /// Besides what CUDA refuses, so is what it would silently ignore: a change of cluster
  /// dimensions, carveout, memory domain or a 16-bit memset's size, or a conditional node that
  /// capgraph didn't add. So is a graph that ends in look-alike branches which differ in those,
  /// unless one node joins them; and any update while an allocation from the last launch is
  /// unfreed.
  ///
  /// To apply a kernel's new grid in full, it changes that node of `graph`, and puts it back.
  [[nodiscard]] UpdateResult try_update(const GraphView& graph, Place place = Place::here());

  /// @throws Error if `try_update` refuses.
  void update(const GraphView& graph, Place place = Place::here());

  /// Changes one kernel, copy, memset, host or event node, in this executable only. `node` is of
  /// the graph that it was instantiated from. A kernel's attributes can't change, nor can the
  /// size of a 16-bit memset.
  void patch(const Node& node, const NodeParams& params, Place place = Place::here());

  /// The same for a child-graph node; `child` must have the old child's shape.
  void patch(const Node& node, const GraphView& child, Place place = Place::here());

  /// A disabled kernel, copy or memset node does nothing, and keeps its edges.
  void set_enabled(const Node& node, bool enabled, Place place = Place::here());
  [[nodiscard]] bool is_enabled(const Node& node, Place place = Place::here()) const;

  [[nodiscard]] InstantiateFlags flags(Place place = Place::here()) const;

 private:
  friend class Graph;

  [[nodiscard]] detail::ExecState& state(Place place) const;

  std::unique_ptr<detail::ExecState> state_;
};

}  // namespace capgraph
