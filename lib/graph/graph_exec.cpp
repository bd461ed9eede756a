// GraphExec: owning, launching and updating.

#include <capgraph/graph_exec.hpp>

#include "analysis/describe.hpp"
#include "analysis/executable.hpp"
#include "base/text.hpp"
#include "cuda/lifetime.hpp"
#include "graph/exec_state.hpp"

#include <array>
#include <ostream>

namespace capgraph {
namespace {

using detail::driver;
using detail::GraphState;

/// Refuses what the driver would accept and get wrong.
CUgraphExecUpdateResultInfo check_shapes(const detail::ExecState& exec,
                                         const detail::GraphAnalysis& next) {
  const detail::Shape unknown{next.shape.topology, {}, false};
  const detail::Shape& old = exec.shape ? *exec.shape : unknown;
  const bool driver_will_refuse = exec.shape && exec.nodes.size() != next.nodes.size();
  if (old.opaque || next.shape.opaque || detail::any_unfreed(exec.unfreed)) {
    return {CU_GRAPH_EXEC_UPDATE_ERROR_NOT_SUPPORTED, nullptr, nullptr};
  }
  if (driver_will_refuse || (old.attributes.empty() && next.shape.attributes.empty())) return {};
  // The driver might pair the nodes in some way, but whether their attributes agree is unknown.
  if (old.topology != next.shape.topology) {
    return {CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, nullptr, nullptr};
  }
  if (const auto changed = detail::first_changed_setting(old, next.shape)) {
    const bool of_memset = changed->kind == detail::IgnoredSetting::Kind::size_of_16_bit_memset;
    return {of_memset ? CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED
                      : CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED,
            next.nodes[changed->node], nullptr};
  }
  if (!next.ambiguous_leaves.empty()) {
    return {CU_GRAPH_EXEC_UPDATE_ERROR_NOT_SUPPORTED, next.ambiguous_leaves.back(), nullptr};
  }
  return {};
}

CUgraphExecUpdateResultInfo update_with_grids(detail::ExecState& exec, CUgraph graph,
                                              const detail::Bodies& bodies, Place place) {
  detail::KernelGrids grids = detail::KernelGrids::of(graph, bodies, place);
  const std::vector<CUgraphNode> stale = exec.grids.stale_in(grids);
  std::optional<detail::KernelDetour> detour;
  if (!stale.empty() && !detour.emplace(stale, exec.exec.context(), place).is_possible()) {
    return {CU_GRAPH_EXEC_UPDATE_ERROR_NOT_SUPPORTED, nullptr, nullptr};
  }
  CUgraphExecUpdateResultInfo info{};
  const auto update = [&] {
    info = detail::try_update(exec.exec.get(), graph);
    return info.result == CU_GRAPH_EXEC_UPDATE_SUCCESS;
  };
  // Without the detour first, since a refusal must change nothing.
  if (!update()) return info;
  if (detour) exec.repeat_change(*detour, update, place);
  exec.grids = std::move(grids);
  return info;
}

}  // namespace

const char* to_string(UpdateReason reason) {
  static constexpr std::array names = {
      "success",
      "an unexpected error",
      "the topology changed",
      "a node's type changed",
      "a kernel's function changed",
      "a node's parameters changed in a way that can't be applied",
      "a node can't be updated",
      "a kernel's function changed in a way that can't be applied",
      "a kernel's attributes changed, such as its cluster dimensions"};
  const auto index = static_cast<std::size_t>(reason);
  return index < names.size() ? names[index] : "an unknown reason";
}

std::ostream& operator<<(std::ostream& out, UpdateReason reason) {
  return out << to_string(reason);
}

GraphExec::GraphExec() noexcept = default;
GraphExec::GraphExec(GraphExec&& other) noexcept = default;
GraphExec& GraphExec::operator=(GraphExec&& other) noexcept = default;
GraphExec::~GraphExec() = default;

GraphExec GraphExec::adopt(cudaGraphExec_t handle, const GraphView& source, Place place) {
  if (handle == nullptr) return {};
  GraphExec exec;
  exec.state_ = std::make_unique<detail::ExecState>();
  if (source) exec.state_->remember(source, place);
  const detail::Context context = detail::Context::current(place);
  exec.state_->exec = {handle, context, detail::launch_event_for(source.get(), context, place)};
  return exec;
}

cudaGraphExec_t GraphExec::get() const noexcept { return state_ ? state_->exec.get() : nullptr; }

cudaGraphExec_t GraphExec::release() noexcept {
  if (!state_) return nullptr;
  cudaGraphExec_t handle = state_->exec.release();
  if (!state_->patched_callables.empty()) {
    static_cast<void>(state_.release());  // NOLINT(bugprone-unused-return-value)
  }
  state_.reset();
  return handle;
}

detail::ExecState& GraphExec::state(Place place) const {
  if (!state_) {
    detail::misuse("the executable is empty: it was never set, or was moved from or released.",
                   place);
  }
  if (!state_->exec.context().alive()) {
    throw Error(cudaErrorContextIsDestroyed,
                "the executable's device was reset. Make the graph again.", place);
  }
  return *state_;
}

void GraphExec::launch(StreamRef stream) const {
  const Place place = stream.place();
  detail::ExecState& exec = state(place);
  const detail::ContextScope scope(exec.exec.context());
  detail::check(exec.exec.launch(stream.get()), "cudaGraphLaunch", place);
  exec.enabled_since_launch = false;
  if (exec.patched_callables.empty()) return;
  detail::hold_in_stream(
      stream.get(), std::make_shared<detail::ExecState::Callables>(exec.patched_callables), place);
}

void GraphExec::upload(StreamRef stream) const {
  const detail::OwnedExec& exec = state(stream.place()).exec;
  const detail::ContextScope scope(exec.context());
  const detail::RelaxedScope relaxed;
  detail::check(driver().exec_upload(exec.get(), stream.get()), "cudaGraphUpload", stream.place());
}

UpdateResult GraphExec::try_update(const GraphView& graph, Place place) {
  detail::ExecState& exec = state(place);
  GraphState& next = GraphState::of(graph, place);
  detail::GraphAnalysis found = detail::analyze(graph.get(), next.bodies, place);
  CUgraphExecUpdateResultInfo info = check_shapes(exec, found);
  if (info.result == CU_GRAPH_EXEC_UPDATE_SUCCESS) {
    info = update_with_grids(exec, graph.get(), next.bodies, place);
  }
  if (info.result == CU_GRAPH_EXEC_UPDATE_SUCCESS) {
    exec.patched_callables.clear();
    exec.unfreed = std::move(found.unfreed);
    return {};
  }
  return {static_cast<UpdateReason>(info.result), next.search(graph, info.errorNode, place),
          next.search(graph, info.errorFromNode, place)};
}

void GraphExec::update(const GraphView& graph, Place place) {
  const UpdateResult result = try_update(graph, place);
  if (result) return;
  if (detail::any_unfreed(state_->unfreed)) {
    throw Error(cudaErrorGraphExecUpdateFailure,
                "the update was refused: an allocation from the last launch is not yet freed. "
                "Free it first, or instantiate the new graph instead.",
                place);
  }
  const std::string where =
      result.node ? ", at the node: " + detail::describe(result.node.get(), place) : "";
  throw Error(
      cudaErrorGraphExecUpdateFailure,
      detail::text("cudaGraphExecUpdate was refused: {}{}. Instantiate the new graph instead.",
                   to_string(result.reason), where),
      place);
}

InstantiateFlags GraphExec::flags(Place place) const {
  const detail::ExecState& exec = state(place);
  cuuint64_t bits = 0;
  detail::check(driver().exec_get_flags(exec.exec.get(), &bits), "cudaGraphExecGetFlags", place);
  return static_cast<InstantiateFlags>(bits) | exec.flags;
}

}  // namespace capgraph
