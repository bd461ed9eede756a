#include <capgraph/node.hpp>

#include "analysis/kernel_arguments.hpp"
#include "base/text.hpp"
#include "cuda/lifetime.hpp"
#include "cuda/memory.hpp"
#include "graph/copy_params.hpp"
#include "graph/driver_params.hpp"
#include "graph/graph_state.hpp"
#include "graph/kernel_attributes.hpp"

#include <cstring>
#include <ostream>

namespace capgraph {
namespace {

using detail::driver;
using detail::GraphState;
using detail::read_node;

/// The node's handle, if it is valid and of this kind.
CUgraphNode as(NodeType wanted, const Node& node, Place place) {
  const NodeType type = node.type(place);
  if (type != wanted) {
    detail::misuse(detail::text("wrong kind of node: this is a {} node, not a {} node.",
                                to_string(type), to_string(wanted)),
                   place);
  }
  return node.get();
}

std::vector<Link> to_links(GraphState& state, const Node& node, const detail::Links& raw) {
  std::vector<Link> links;
  links.reserve(raw.nodes.size());
  for (std::size_t i = 0; i < raw.nodes.size(); ++i) {
    links.push_back({state.known(node, raw.nodes[i]), detail::from_driver(raw.data[i])});
  }
  return links;
}

void write_params(CUgraphNode node, detail::DriverParams& params, Place place) {
  detail::check(driver().node_set_params(node, &params.raw), "cudaGraphNodeSetParams", place);
}

/// The driver checks a grid against the cluster and the cooperative flag whenever either is set,
/// so those are cleared while the grid changes.
void write_kernel(CUgraphNode node, detail::DriverParams& params, const KernelAttributes& wanted,
                  Place place) {
  detail::write_attributes(node, {false, dim3(0, 0, 0), wanted.priority, wanted.carveout}, place);
  write_params(node, params, place);
  detail::write_attributes(node, wanted, place);
}

}  // namespace

const char* to_string(NodeType type) {
  return detail::type_name(static_cast<CUgraphNodeType>(type));
}

std::ostream& operator<<(std::ostream& out, NodeType type) { return out << to_string(type); }

NodeType Node::type(Place place) const {
  GraphState::of(*this, place);
  return static_cast<NodeType>(detail::type_of(handle_, place));
}

std::vector<Link> Node::dependencies(Place place) const {
  GraphState& state = GraphState::of(*this, place);
  detail::read_dependencies(handle_, state.scratch, place);
  return to_links(state, *this, state.scratch);
}

std::vector<Link> Node::dependents(Place place) const {
  GraphState& state = GraphState::of(*this, place);
  return to_links(state, *this, detail::dependents_of(handle_, place));
}

KernelParams Node::kernel(Place place) const {
  const KernelAttributes set = attributes(place);
  const auto raw = read_node(driver().kernel_node_get_params, handle_, place);
  LaunchConfig config({raw.gridDimX, raw.gridDimY, raw.gridDimZ},
                      {raw.blockDimX, raw.blockDimY, raw.blockDimZ}, raw.sharedMemBytes);
  config.cluster(set.cluster).cooperative(set.cooperative).priority(set.priority);
  for (const Link& link : dependencies(place)) {
    if (link.data.type == EdgeType::programmatic) config.programmatic();
  }

  std::vector<std::vector<std::byte>> arguments = detail::arguments_of(raw, place);
  std::vector<void*> values;
  std::vector<std::uint32_t> sizes;
  for (std::vector<std::byte>& argument : arguments) {
    values.push_back(argument.data());
    sizes.push_back(static_cast<std::uint32_t>(argument.size()));
  }
  return {detail::KernelRef::to(raw.func), config,
          detail::Arguments{values.data(), sizes.data(), static_cast<std::uint32_t>(sizes.size())}};
}

CopyParams Node::copy(Place place) const {
  CUgraphNode node = as(NodeType::copy, *this, place);
  return CopyParams(
      detail::from_driver(read_node(driver().memcpy_node_get_params, node, place), place));
}

MemsetParams Node::memset(Place place) const {
  CUgraphNode node = as(NodeType::memset, *this, place);
  const auto raw = read_node(driver().memset_node_get_params, node, place);
  return {
      detail::to_pointer(raw.dst), raw.value, raw.width, raw.height, raw.pitch, raw.elementSize};
}

HostParams Node::host(Place place) const {
  CUgraphNode node = as(NodeType::host, *this, place);
  const auto raw = read_node(driver().host_node_get_params, node, place);
  return {raw.fn, raw.userData};
}

EventRecordParams Node::event_record(Place place) const {
  CUgraphNode node = as(NodeType::event_record, *this, place);
  return {read_node(driver().record_node_get_event, node, place)};
}

EventWaitParams Node::event_wait(Place place) const {
  CUgraphNode node = as(NodeType::event_wait, *this, place);
  return {read_node(driver().wait_node_get_event, node, place)};
}

AllocationParams Node::allocation(Place place) const {
  CUgraphNode node = as(NodeType::allocation, *this, place);
  const auto raw = read_node(driver().alloc_node_get_params, node, place);
  cudaMemPoolProps pool{};
  std::memcpy(&pool, &raw.poolProps, sizeof pool);
  const auto* const access = reinterpret_cast<const cudaMemAccessDesc*>(raw.accessDescs);
  return {raw.bytesize, pool, {access, access + raw.accessDescCount}, detail::to_pointer(raw.dptr)};
}

FreeParams Node::free(Place place) const {
  CUgraphNode node = as(NodeType::free, *this, place);
  return {detail::to_pointer(read_node(driver().free_node_get_params, node, place))};
}

GraphView Node::child_graph(Place place) const {
  CUgraphNode node = as(NodeType::child_graph, *this, place);
  return state_->inner(*this, read_node(driver().child_node_get_graph, node, place));
}

std::vector<GraphView> Node::bodies(Place place) const {
  CUgraphNode node = as(NodeType::conditional, *this, place);
  std::vector<GraphView> views;
  for (CUgraph body :
       detail::graphs_inside(node, CU_GRAPH_NODE_TYPE_CONDITIONAL, state_->bodies, place)) {
    views.push_back(state_->inner(*this, body));
  }
  if (views.empty()) {
    detail::misuse("CUDA tells a conditional node's bodies only to whoever added it.", place);
  }
  return views;
}

void Node::set(const NodeParams& params, Place place) const {
  const GraphState& state = GraphState::of(*this, place);
  const detail::ContextScope scope(state.context());
  detail::DriverParams converted(params, state.context(), place);
  converted.require_kind_of(handle_);
  if (converted.owner) detail::hold_in_graph(state.outermost(), converted.owner, place);
  if (converted.config == nullptr) return write_params(handle_, converted, place);

  const NodeParams old_params = kernel(place);
  const KernelAttributes old = attributes(place);
  try {
    write_kernel(handle_, converted,
                 detail::attributes_for(*converted.config, converted.raw.kernel.func, old, place),
                 place);
  } catch (const Error&) {
    detail::DriverParams restored(old_params, state.context(), place);
    write_kernel(handle_, restored, old, place);
    throw;
  }
}

KernelAttributes Node::attributes(Place place) const {
  return detail::read_attributes(as(NodeType::kernel, *this, place), place);
}

void Node::set_attributes(const KernelAttributes& attributes, Place place) const {
  detail::write_attributes(as(NodeType::kernel, *this, place), attributes, place);
}

void Node::copy_attributes_from(const Node& source, Place place) const {
  CUgraphNode to = as(NodeType::kernel, *this, place);
  CUgraphNode from = as(NodeType::kernel, source, place);
  // First, because the driver's copy doesn't check that they suit this kernel's grid.
  set_attributes(source.attributes(place), place);
  detail::check(driver().kernel_node_copy_attributes(to, from), "cudaGraphKernelNodeCopyAttributes",
                place);
}

}  // namespace capgraph
