#pragma once

#include <capgraph/graph_exec.hpp>
#include <capgraph/graph_view.hpp>
#include <capgraph/stream_ref.hpp>

namespace capgraph {

/// Owns a `cudaGraph_t`. Reading and editing are `GraphView`'s members.
///
/// The destructor never throws, and is safe in mid-capture and after a device reset. Assigning to
/// it through a `GraphView&` changes which graph it shows, and not which one it owns.
class Graph : public GraphView {
 public:
  /// Owns nothing; see `create`.
  Graph() = default;
  Graph(Graph&& other) noexcept;
  Graph& operator=(Graph&& other) noexcept;
  ~Graph();

  /// A graph without nodes.
  [[nodiscard]] static Graph create(Place place = Place::here());

  /// Takes over a graph of the current context. Null gives an empty owner.
  [[nodiscard]] static Graph adopt(cudaGraph_t handle, Place place = Place::here());

  /// Gives the graph up. Its nodes and views can't be used afterwards.
  [[nodiscard]] cudaGraph_t release() noexcept;

  /// The executable doesn't need the graph afterwards, except to name nodes to patch.
  /// @param upload_stream used with `InstantiateFlags::upload`.
  /// @throws Error that names the offending node, where there is one.
  [[nodiscard]] GraphExec instantiate(InstantiateFlags flags = InstantiateFlags::none,
                                      StreamRef upload_stream = cudaStreamPerThread,
                                      Place place = Place::here()) const;

 private:
  friend class detail::GraphState;

  std::shared_ptr<detail::GraphState> owned_;
};

}  // namespace capgraph
