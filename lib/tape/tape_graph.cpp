#include "tape/tape_graph.hpp"

#include "base/trace.hpp"
#include "capture/open_capture.hpp"
#include "cuda/kernel_ref.hpp"

namespace capgraph::detail {
namespace {

OwnedGraph play_into(Tape& tape, OwnedGraph graph, CUstream stream, Context context, Place place) {
  const std::size_t before = graph ? count_nodes(graph.get(), place) : 0;
  OpenCapture capture(stream, context, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, place,
                      std::move(graph));
  tape.play(stream, place);
  OwnedGraph result;
  check(capture.end(result), "cudaStreamEndCapture", place);
  if (count_nodes(result.get(), place) != before + tape.steps().size()) {
    throw Error(cudaErrorNotSupported, "the driver didn't record the tape as a node a step.",
                place);
  }
  return result;
}

}  // namespace

TapeGraph::TapeGraph(Tape& tape, CUstream stream, const Context& context, Place place)
    : graph_(play_into(tape, {}, stream, context, place)), tape_(tape) {
  for (CUgraphNode node : nodes_of(graph_.get(), place)) {
    Slot slot{node, nullptr, {}};
    if (tape_.steps()[slots_.size()].kind == Tape::Kind::kernel) {
      slot.function = read_node(driver().kernel_node_get_params, node, place).func;
      slot.required_cluster = required_cluster(slot.function, place);
    }
    slots_.push_back(slot);
  }
}

bool TapeGraph::keeps_kernel(const Tape& tape, std::size_t index) const {
  const KernelRef kernel = tape.steps()[index].kernel;
  return kernel.handle == tape_.steps()[index].kernel.handle && !kernel.loaded_at_run_time();
}

bool TapeGraph::fits(const Tape& tape, Place place) const {
  if (!tape_.same_form(tape)) return false;
  // A patch accepts a kernel with other compiled-in cluster dimensions, and keeps the old ones.
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    if (keeps_kernel(tape, i)) continue;
    const ContextScope scope(graph_.context());
    if (!same(required_cluster(function_of(tape.steps()[i].kernel, place), place),
              slots_[i].required_cluster)) {
      return false;
    }
  }
  return true;
}

CUresult TapeGraph::patch_kernel(CUgraphExec exec, Tape& tape, std::size_t index, Place place) {
  const Tape::Step& step = tape.steps()[index];
  Slot& slot = slots_[index];
  if (!keeps_kernel(tape, index)) slot.function = function_of(step.kernel, place);
  const dim3 grid = step.config.grid();
  const dim3 block = step.config.block();
  const CUDA_KERNEL_NODE_PARAMS params{slot.function,
                                       grid.x,
                                       grid.y,
                                       grid.z,
                                       block.x,
                                       block.y,
                                       block.z,
                                       step.config.shared_bytes(),
                                       tape.arguments(step),
                                       nullptr,
                                       nullptr,
                                       nullptr};
  // A tenth faster than the call for nodes of any kind.
  return driver().exec_kernel_set_params(exec, slot.node, &params);
}

CUresult TapeGraph::patch_transfer(CUgraphExec exec, const Tape& tape, std::size_t index) const {
  const Tape::Step& step = tape.steps()[index];
  const Tape::Transfer t = tape.transfer(step);
  CUgraphNodeParams params =
      step.kind == Tape::Kind::copy
          ? copy_params(linear_copy(t.to, t.from, t.bytes), graph_.context())
          : memset_params({t.to, 0, static_cast<unsigned>(t.from), 1, t.bytes, 1},
                          graph_.context());
  return driver().exec_node_set_params(exec, slots_[index].node, &params);
}

std::size_t TapeGraph::patch(CUgraphExec exec, Tape& tape, Place place) {
  const TraceRange range("capgraph: patch");
  const ContextScope scope(graph_.context());
  std::size_t patched = 0;
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    if (tape.same_step(tape_, i)) continue;
    check(tape.steps()[i].kind == Tape::Kind::kernel ? patch_kernel(exec, tape, i, place)
                                                     : patch_transfer(exec, tape, i),
          "cudaGraphExecNodeSetParams", place);
    ++patched;
  }
  if (patched > 0) std::swap(tape_, tape);
  return patched;
}

OwnedGraph prepend(Tape& tape, OwnedGraph graph, CUstream stream, Place place) {
  const std::vector<CUgraphNode> roots = roots_of(graph.get(), place);
  const Context context = graph.context();
  OwnedGraph whole = play_into(tape, std::move(graph), stream, context, place);
  CUgraphNode last = nodes_of(whole.get(), place).back();
  for (CUgraphNode root : roots) add_edge(whole.get(), last, root, place);
  return whole;
}

}  // namespace capgraph::detail
