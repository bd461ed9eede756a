// GraphView: listing, adding and removing nodes.

#include <capgraph/graph_view.hpp>

#include "base/text.hpp"
#include "cuda/function.hpp"
#include "cuda/lifetime.hpp"
#include "cuda/memory.hpp"
#include "graph/conditional_node.hpp"
#include "graph/driver_params.hpp"
#include "graph/graph_state.hpp"
#include "graph/kernel_attributes.hpp"
#include "graph/restrictions.hpp"

#include <cstring>

namespace capgraph {
namespace {

using detail::driver;
using detail::GraphState;

std::vector<Node> to_nodes(GraphState& state, const GraphView& view,
                           const std::vector<CUgraphNode>& handles) {
  std::vector<Node> nodes;
  nodes.reserve(handles.size());
  for (CUgraphNode handle : handles) nodes.push_back(state.known(view, handle));
  return nodes;
}

void make_programmatic(detail::Links& after, Place place) {
  for (CUgraphNode node : after.nodes) {
    const bool kernel = detail::type_of(node, place) == CU_GRAPH_NODE_TYPE_KERNEL;
    after.data.push_back(detail::to_driver(kernel ? EdgeData::programmatic() : EdgeData()));
  }
}

/// Attributes are set after a node is added, and nodes can't always be removed. So they are tried
/// on a node in a graph of its own, and copied from there.
CUgraphNode add_kernel_with_attributes(CUgraph graph, const detail::Links& after,
                                       detail::DriverParams& params, const detail::Context& context,
                                       Place place) {
  const detail::OwnedGraph trial = detail::create_graph(context, place);
  CUgraphNode model = detail::add_node(trial.get(), {}, params.raw, place);
  detail::write_attributes(model,
                           detail::attributes_for(*params.config, params.raw.kernel.func,
                                                  detail::read_attributes(model, place), place),
                           place);
  CUgraphNode node = detail::add_node(graph, after, params.raw, place);
  detail::check(driver().kernel_node_copy_attributes(node, model),
                "cudaGraphKernelNodeCopyAttributes", place);
  return node;
}

bool has_attributes(const LaunchConfig& config) {
  return config.cluster_size().x != 0 || config.is_cooperative() || config.priority_level();
}

}  // namespace

cudaGraph_t GraphView::get() const noexcept { return GraphState::handle_if_alive(*this); }

std::vector<Node> GraphView::nodes(Place place) const {
  GraphState& state = GraphState::of(*this, place);
  return to_nodes(state, *this, detail::nodes_of(handle_, place));
}

std::vector<Node> GraphView::root_nodes(Place place) const {
  GraphState& state = GraphState::of(*this, place);
  return to_nodes(state, *this, detail::roots_of(handle_, place));
}

std::size_t GraphView::node_count(Place place) const {
  GraphState::of(*this, place);
  return detail::count_nodes(handle_, place);
}

std::size_t GraphView::root_count(Place place) const {
  GraphState::of(*this, place);
  return detail::roots_of(handle_, place).size();
}

bool GraphView::contains(const Node& node) const noexcept {
  return GraphState::contains(*this, node);
}

Node GraphView::add(const NodeParams& params, NodeList after, Place place) {
  GraphState& state = GraphState::of(*this, place);
  const detail::ContextScope scope(state.context());
  detail::Links& links = state.scratch;
  GraphState::members(*this, after, links, place);
  detail::DriverParams converted(params, state.context(), place, &state.functions);
  if (converted.owner) detail::hold_in_graph(state.outermost(), converted.owner, place);

  const LaunchConfig* const config = converted.config;
  if (config != nullptr && config->is_programmatic() &&
      detail::can_wait_for_previous(converted.raw.kernel.func, place)) {
    make_programmatic(links, place);
  }
  return state.added(
      *this, config != nullptr && has_attributes(*config)
                 ? add_kernel_with_attributes(handle_, links, converted, state.context(), place)
                 : detail::add_node(handle_, links, converted.raw, place));
}

Allocation GraphView::add_allocation(const AllocationParams& params, NodeList after, Place place) {
  GraphState& state = GraphState::of(*this, place);
  const detail::ContextScope scope(state.context());
  GraphState::members(*this, after, state.scratch, place);
  if (params.bytes == 0) detail::misuse("an allocation node can't be empty.", place);

  cudaMemPoolProps pool = params.pool.value_or(cudaMemPoolProps{});
  if (!params.pool) {
    pool.allocType = cudaMemAllocationTypePinned;
    pool.location.type = cudaMemLocationTypeDevice;
    detail::check(cudaGetDevice(&pool.location.id), "cudaGetDevice", place);
  }
  CUgraphNodeParams raw = detail::blank_params(CU_GRAPH_NODE_TYPE_MEM_ALLOC);
  static_assert(sizeof raw.alloc.poolProps == sizeof pool &&
                sizeof(CUmemAccessDesc) == sizeof(cudaMemAccessDesc));
  std::memcpy(&raw.alloc.poolProps, &pool, sizeof pool);
  raw.alloc.accessDescs = reinterpret_cast<const CUmemAccessDesc*>(params.access.data());
  raw.alloc.accessDescCount = params.access.size();
  raw.alloc.bytesize = params.bytes;
  const Node node = state.added(*this, detail::add_node(handle_, state.scratch, raw, place));
  return {node, detail::to_pointer(raw.alloc.dptr)};
}

Node GraphView::add_child(const GraphView& child, NodeList after, Place place) {
  GraphState& state = GraphState::of(*this, place);
  GraphState::of(child, place);
  const detail::ContextScope scope(state.context());
  GraphState::members(*this, after, state.scratch, place);
  if (child.handle_ == handle_) {
    detail::misuse("a graph can't be its own child. Add a clone.", place);
  }
  detail::require_clonable(child.handle_, "be a child", place);
  CUgraphNodeParams raw = detail::blank_params(CU_GRAPH_NODE_TYPE_GRAPH);
  raw.graph.graph = child.handle_;
  return state.added(*this, detail::add_node(handle_, state.scratch, raw, place));
}

cudaGraphConditionalHandle GraphView::add_condition(std::optional<unsigned> initial, Place place) {
  const GraphState& state = GraphState::of(*this, place);
  return detail::create_condition(handle_, initial, state.context(), place);
}

Node GraphView::add_conditional(ConditionalType type, cudaGraphConditionalHandle condition,
                                unsigned body_count, NodeList after, Place place) {
  GraphState& state = GraphState::of(*this, place);
  const detail::ContextScope scope(state.context());
  GraphState::members(*this, after, state.scratch, place);
  if (body_count == 0 || (type == ConditionalType::if_then && body_count > 2) ||
      (type == ConditionalType::while_loop && body_count > 1)) {
    detail::misuse(
        detail::text("a conditional node of this type can't have {} bodies.", body_count), place);
  }
  return state.added(
      *this, detail::add_conditional_node(handle_, state.scratch, type, condition, body_count,
                                          state.bodies, state.context(), place));
}

void GraphView::remove(const Node& node, Place place) {
  GraphState& state = GraphState::of(*this, place);
  detail::check_removal(driver().node_destroy(GraphState::member(*this, node, place)), handle_,
                        "cudaGraphDestroyNode", place);
  state.removed(node);
}

}  // namespace capgraph
