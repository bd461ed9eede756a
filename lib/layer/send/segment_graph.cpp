#include "layer/send/segment_graph.hpp"

#include "common/hash.hpp"
#include "layer/driver/real_driver.hpp"
#include "layer/send/build_permit.hpp"
#include "layer/send/precedence.hpp"

#include <atomic>

namespace capgraph::detail {
namespace {

std::atomic<std::size_t> count_held{0};
std::atomic<std::size_t> bytes_held{0};

CUfunction as_function(KernelRef kernel, Place /*place*/) {
  return static_cast<CUfunction>(const_cast<void*>(kernel.handle));
}

std::size_t bit_for(const void* function, std::size_t bits) {
  return mix(0, reinterpret_cast<std::uintptr_t>(function)) % bits;
}

}  // namespace

TapeDriver tape_driver() noexcept { return {real_driver(), as_function}; }

SegmentGraph::~SegmentGraph() {
  if (exec_ != nullptr) {
    const Precedence precedence;
    real_driver().exec_destroy(exec_);
    --count_held;
  }
  if (graph_ != nullptr) real_driver().graph_destroy(graph_);
  bytes_held -= bytes_;
}

bool SegmentGraph::build(const Tape& tape, CUcontext context, const AttributeList& inherited) {
  // Without the flag, a kernel would run at its stream's priority even if it has one of its own.
  CUDA_GRAPH_INSTANTIATE_PARAMS params{CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY, nullptr,
                                       nullptr, CUDA_GRAPH_INSTANTIATE_SUCCESS};
  CUgraph graph = nullptr;
  if (real_driver().graph_create(&graph, 0) != CUDA_SUCCESS) return false;
  graph_ = graph;
  CUgraphExec exec = nullptr;
  if (nodes_.build(graph_, context, tape, inherited, tape_driver()) != CUDA_SUCCESS) return false;
  if (const Precedence precedence;
      real_driver().instantiate(&exec, graph_, &params) != CUDA_SUCCESS) {
    return false;
  }
  exec_ = exec;
  ++count_held;
  last_used_ = read_clock();
  note(tape);
  return true;
}

bool SegmentGraph::patch(Tape& tape, std::size_t& patched) {
  if (!nodes_.fits(tape, tape_driver()) ||
      nodes_.patch(exec_, tape, tape_driver(), patched) != CUDA_SUCCESS) {
    return false;
  }
  if (patched == 0) return true;
  const std::size_t before = kernels_;
  note(tape);
  if (kernels_ != before) {
    kernels_replaced_ = true;
    launches_since_ = 0;
  }
  return true;
}

void SegmentGraph::note(const Tape& tape) {
  kernels_ = 0;
  for (const Tape::Step& step : tape.steps()) {
    named_[bit_for(step.launch.kernel.handle, named_.size())] = true;
    kernels_ = mix(kernels_, reinterpret_cast<std::uintptr_t>(step.launch.kernel.handle));
  }
  const std::size_t bytes = bytes_for(tape);
  if (bytes <= bytes_) return;
  bytes_held += bytes - bytes_;
  bytes_ = bytes;
}

bool SegmentGraph::launch(CUstream stream, Record::Duration now) noexcept {
  ++launches_since_;
  last_used_ = now;
  const Submission submission;
  return real_driver().exec_launch(exec_, stream) == CUDA_SUCCESS;
}

bool SegmentGraph::may_name(CUfunction function) const noexcept {
  return named_[bit_for(function, named_.size())];
}

std::size_t SegmentGraph::total_count() noexcept { return count_held; }
std::size_t SegmentGraph::total_bytes() noexcept { return bytes_held; }

}  // namespace capgraph::detail
