#include "tape/tape_graph.hpp"

#include "common/kernel_info.hpp"
#include "tape/cluster_count.hpp"

namespace capgraph::detail {
namespace {

constexpr CUlaunchAttributeID programmatic = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;

CUresult set_attributes(const TapeDriver& driver, CUgraphNode kernel,
                        const AttributeList& attributes) {
  for (const CUlaunchAttribute& attribute : attributes) {
    if (attribute.id == programmatic) continue;  // In a graph, it is the edge's.
    const CUresult status =
        driver.cuda.kernel_node_set_attribute(kernel, attribute.id, &attribute.value);
    if (status != CUDA_SUCCESS) return status;
  }
  return CUDA_SUCCESS;
}

}  // namespace

CUresult TapeGraph::build(CUgraph graph, CUcontext context, const Tape& tape,
                          const AttributeList& inherited, const TapeDriver& driver) {
  context_ = context;
  tape_.assign(tape);
  slots_.reserve(tape.steps().size());
  for (const Tape::Step& step : tape.steps()) {
    const bool is_kernel = step.kind == Tape::Kind::kernel;
    Slot slot;
    if (is_kernel) slot.function = driver.function_of(step.launch.kernel);
    CUresult status = add_node(driver, graph, step, slot);
    if (is_kernel) {
      if (status == CUDA_SUCCESS) status = set_attributes(driver, slot.node, inherited);
      if (status == CUDA_SUCCESS) {
        status = set_attributes(driver, slot.node, step.launch.attributes.to_driver());
      }
      if (status == CUDA_SUCCESS) {
        status = read_required_cluster(driver.cuda, slot.function, slot.required_cluster);
      }
    }
    if (status != CUDA_SUCCESS) return status;
    slots_.push_back(slot);
  }
  return CUDA_SUCCESS;
}

CUresult TapeGraph::add_node(const TapeDriver& driver, CUgraph graph, const Tape::Step& step,
                             Slot& slot) {
  CUgraphNodeParams params;
  if (step.kind == Tape::Kind::kernel) {
    const CUDA_KERNEL_NODE_PARAMS kernel = tape_.kernel_params(step, slot.function);
    std::memset(&params, 0, sizeof params);
    params.type = CU_GRAPH_NODE_TYPE_KERNEL;
    static_assert(sizeof params.kernel == sizeof kernel);
    std::memcpy(&params.kernel, &kernel, sizeof kernel);
  } else {
    params = transfer_params(tape_, step);
  }
  if (slots_.empty()) {
    return driver.cuda.graph_add_node(&slot.node, graph, nullptr, nullptr, 0, &params);
  }

  CUgraphEdgeData edge{};
  if (step.launch.attributes.has(programmatic) && slots_.back().function != nullptr) {
    edge.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC;
    edge.type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
  }
  return driver.cuda.graph_add_node(&slot.node, graph, &slots_.back().node, &edge, 1, &params);
}

CUgraphNodeParams TapeGraph::transfer_params(const Tape& tape,
                                             const Tape::Step& step) const noexcept {
  const Tape::Transfer t = tape.transfer(step);
  CUgraphNodeParams params;
  std::memset(&params, 0, sizeof params);
  if (step.kind == Tape::Kind::memset) {
    params.type = CU_GRAPH_NODE_TYPE_MEMSET;
    params.memset = {t.to, 0, static_cast<unsigned>(t.from), 1, t.bytes, 1, context_};
    return params;
  }
  params.type = CU_GRAPH_NODE_TYPE_MEMCPY;
  params.memcpy.copyCtx = context_;
  CUDA_MEMCPY3D& copy = params.memcpy.copyParams;
  copy.dstMemoryType = copy.srcMemoryType = CU_MEMORYTYPE_UNIFIED;
  copy.dstDevice = t.to;
  copy.srcDevice = t.from;
  copy.WidthInBytes = t.bytes;
  copy.Height = copy.Depth = 1;
  return params;
}

bool TapeGraph::keeps_kernel(const Tape& tape, std::size_t index) const noexcept {
  const KernelRef kernel = tape.steps()[index].launch.kernel;
  return kernel.handle == tape_.steps()[index].launch.kernel.handle && !kernel.loaded_at_run_time();
}

bool TapeGraph::fits(const Tape& tape, const TapeDriver& driver) const {
  if (!tape_.same_form(tape)) return false;
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    const KernelLaunch& launch = tape.steps()[i].launch;
    if (!same(launch.grid, tape_.steps()[i].launch.grid) &&
        !(can_be_disabled(launch.attributes.cluster()) &&
          can_be_disabled(slots_[i].required_cluster))) {
      return false;
    }
    if (keeps_kernel(tape, i)) continue;
    // A patch accepts a kernel with other compiled-in cluster dimensions, and keeps the old ones.
    dim3 cluster;
    if (read_required_cluster(driver.cuda, driver.function_of(launch.kernel), cluster) !=
            CUDA_SUCCESS ||
        !same(cluster, slots_[i].required_cluster)) {
      return false;
    }
  }
  return true;
}

CUresult TapeGraph::patch(CUgraphExec exec, Tape& tape, const TapeDriver& driver,
                          std::size_t& patched) {
  const std::size_t before = patched;
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    if (tape.same_step(tape_, i)) continue;
    const Tape::Step& step = tape.steps()[i];
    Slot& slot = slots_[i];
    CUresult status = CUDA_SUCCESS;
    if (step.kind == Tape::Kind::kernel) {
      CUfunction old_function = slot.function;
      if (!keeps_kernel(tape, i)) slot.function = driver.function_of(step.launch.kernel);
      const CUDA_KERNEL_NODE_PARAMS params = tape.kernel_params(step, slot.function);
      // A tenth faster than the call for nodes of any kind.
      status = driver.cuda.exec_kernel_set_params(exec, slot.node, &params);
      if (status == CUDA_SUCCESS && slot.function == old_function &&
          !same(step.launch.grid, tape_.steps()[i].launch.grid) &&
          has_cluster_count(driver.cuda, slot.function)) {
        status = refresh_cluster_count(driver.cuda, exec, slot.node);
      }
    } else {
      CUgraphNodeParams params = transfer_params(tape, step);
      status = driver.cuda.exec_node_set_params(exec, slot.node, &params);
    }
    if (status != CUDA_SUCCESS) return status;
    ++patched;
  }
  if (patched > before) tape_.assign(tape);
  return CUDA_SUCCESS;
}

}  // namespace capgraph::detail
