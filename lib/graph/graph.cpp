// Whole graphs: owning, cloning, drawing and instantiating.

#include <capgraph/graph.hpp>

#include "analysis/dot.hpp"
#include "analysis/executable.hpp"
#include "graph/exec_state.hpp"
#include "graph/graph_state.hpp"
#include "graph/restrictions.hpp"

namespace capgraph {

using detail::driver;
using detail::GraphState;

Graph::Graph(Graph&& other) noexcept
    : GraphView(std::exchange<GraphView>(other, {})), owned_(std::move(other.owned_)) {}

Graph& Graph::operator=(Graph&& other) noexcept {
  Graph taken(std::move(other));
  std::swap<GraphView>(*this, taken);
  owned_.swap(taken.owned_);
  return *this;
}

Graph::~Graph() { GraphState::disown(*this); }

Graph Graph::create(Place place) {
  return GraphState::own(detail::create_graph(detail::Context::current(place), place));
}

Graph Graph::adopt(cudaGraph_t handle, Place place) {
  if (handle == nullptr) return {};
  return GraphState::own({handle, detail::Context::current(place)});
}

cudaGraph_t Graph::release() noexcept { return GraphState::disown(*this).release(); }

GraphExec Graph::instantiate(InstantiateFlags flags, StreamRef upload_stream, Place place) const {
  GraphState& source = GraphState::of(*this, place);
  const auto bits = static_cast<unsigned>(flags);
  if (bits >= 2 * static_cast<unsigned>(InstantiateFlags::node_priority)) {
    detail::misuse("the instantiation flags have a bit that isn't one of InstantiateFlags.", place);
  }
  GraphExec exec;
  exec.state_ = std::make_unique<detail::ExecState>();
  exec.state_->flags = flags;
  try {
    exec.state_->exec =
        detail::instantiate(get(), source.context(), bits, place, upload_stream.get());
  } catch (const Error& error) {
    if (error.code() == cudaErrorInvalidValue) detail::require_acyclic(get(), source.bodies, place);
    throw;
  }
  exec.state_->remember(*this, place);
  return exec;
}

GraphView GraphView::borrow(cudaGraph_t handle, Place place) {
  if (handle == nullptr) return {};
  return GraphState::borrow(handle, detail::Context::current(place));
}

Graph GraphView::clone(Place place) const {
  const GraphState& state = GraphState::of(*this, place);
  const detail::ContextScope scope(state.context());
  detail::require_clonable(handle_, "be cloned", place);
  CUgraph copy = nullptr;
  detail::check(driver().graph_clone(&copy, handle_), "cudaGraphClone", place);
  return GraphState::own({copy, state.context()});
}

Node GraphView::find_clone_of(const Node& original, Place place) const {
  GraphState& state = GraphState::of(*this, place);
  GraphState::of(original, place);
  CUgraphNode copy = nullptr;
  if (driver().node_find_in_clone(&copy, original.get(), handle_) != CUDA_SUCCESS) {
    detail::misuse("the graph has no clone of that node.", place);
  }
  return state.known(*this, copy);
}

std::string GraphView::to_dot(Place place) const {
  return detail::to_dot(handle_, GraphState::of(*this, place).bodies, place);
}

void GraphView::write_dot(const std::string& path, DotFlags flags, Place place) const {
  GraphState::of(*this, place);
  const CUresult status =
      driver().graph_dot_print(handle_, path.c_str(), static_cast<unsigned>(flags));
  if (status == CUDA_ERROR_OPERATING_SYSTEM) detail::cannot_write(path, place);
  detail::check(status, "cudaGraphDebugDotPrint", place);
}

}  // namespace capgraph
