// Graphs and executables.

#include "stand_in/model.hpp"

#include <algorithm>
#include <cstring>

/// Steps are in an order that follows from the edges alone, as the driver's pairing does.
struct CUgraphExec_st {  // NOLINT(readability-identifier-naming)
  struct Step {
    CUgraphNode source;
    stand_in::Work work;
    std::vector<std::size_t> dependencies;
    bool enabled = true;

    // As of the last launch or upload.
    bool was_enabled = true;
    unsigned cluster_count = 0;

    // What has happened since.
    bool patched = true;
    bool new_kernel = true;
    bool switched = false;
  };
  std::vector<Step> steps;
};

namespace stand_in {
namespace {

using Steps = std::vector<CUgraphExec_st::Step>;

std::size_t visit(CUgraphNode node, Steps& steps, std::map<CUgraphNode, std::size_t>& done) {
  if (const auto found = done.find(node); found != done.end()) return found->second;
  std::vector<std::size_t> dependencies;
  dependencies.reserve(node->dependencies.size());
  for (CUgraphNode earlier : node->dependencies) {
    dependencies.push_back(visit(earlier, steps, done));
  }
  steps.push_back({node, node->work, dependencies});
  return done[node] = steps.size() - 1;
}

Steps steps_of(CUgraph graph) {
  Steps steps;
  std::map<CUgraphNode, std::size_t> done;
  for (const auto& node : graph->nodes) visit(node.get(), steps, done);
  return steps;
}

/// Like the driver, it keeps the old cluster size without a word.
void replace(CUgraphExec_st::Step& step, Work next) {
  next.cluster = step.work.cluster;
  step.patched = true;
  step.new_kernel |= next.kernel != step.work.kernel;
  step.work = std::move(next);
}

/// Like the driver, it counts a patched kernel's clusters again only if the kernel is another one,
/// or the node was disabled or enabled. A patch is forgotten if the node was enabled and disabled
/// again between two launches.
void commit(CUgraphExec exec) {
  for (CUgraphExec_st::Step& step : exec->steps) {
    if (step.enabled && step.patched && (step.new_kernel || step.switched)) {
      step.cluster_count = step.work.cluster_count();
    }
    if (step.enabled || (step.switched && !step.was_enabled)) {
      step.patched = step.new_kernel = false;
    }
    step.was_enabled = step.enabled;
    step.switched = false;
  }
}

/// Null if the node isn't of the graph that was instantiated.
CUgraphExec_st::Step* step_of(CUgraphExec exec, CUgraphNode node) {
  const auto found = std::find_if(exec->steps.begin(), exec->steps.end(),
                                  [&](const auto& step) { return step.source == node; });
  // Reading the node lets AddressSanitizer see a source graph that was destroyed too soon.
  return found != exec->steps.end() && node->work.type == found->work.type ? &*found : nullptr;
}

CUresult copy_out(const std::vector<CUgraphNode>& nodes, CUgraphNode* out, std::size_t* count) {
  *count = out != nullptr ? std::min(*count, nodes.size()) : nodes.size();
  if (out != nullptr) std::copy_n(nodes.begin(), *count, out);
  return CUDA_SUCCESS;
}

template <bool RootsOnly>
CUresult get_nodes(CUgraph graph, CUgraphNode* out, std::size_t* count) {
  return call("cuGraphGetNodes", [&] {
    std::vector<CUgraphNode> nodes;
    for (const auto& node : graph->nodes) {
      if (!RootsOnly || node->dependencies.empty()) nodes.push_back(node.get());
    }
    return copy_out(nodes, out, count);
  });
}

CUresult get_dependencies(CUgraphNode node, CUgraphNode* out, CUgraphEdgeData* data,
                          std::size_t* count) {
  return call("cuGraphNodeGetDependencies", [&] {
    std::fill_n(data, *count, CUgraphEdgeData{});
    return copy_out(node->dependencies, out, count);
  });
}

template <class Value>
CUresult give(Value* out, const Value& value) {
  return call("cuGraphNodeGetParams", [&] {
    *out = value;
    return CUDA_SUCCESS;
  });
}

CUresult get_kernel(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* out) {
  node->argument_pointers.clear();
  for (auto& argument : node->work.arguments) node->argument_pointers.push_back(argument.data());
  auto* const function = static_cast<CUfunction>(const_cast<void*>(node->work.kernel->symbol));
  return give(out,
              {function, node->work.blocks, 1, 1, node->work.threads, 1, 1, node->work.shared_bytes,
               node->argument_pointers.data(), nullptr, nullptr, nullptr});
}

CUresult get_attribute(CUgraphNode node, CUkernelNodeAttrID id, CUkernelNodeAttrValue* out) {
  CUkernelNodeAttrValue value{};
  if (id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION && node->work.cluster != 0) {
    value.clusterDim = {node->work.cluster, 1, 1};
  }
  return give(out, value);
}

CUresult get_copy(CUgraphNode node, CUDA_MEMCPY3D* out) {
  CUDA_MEMCPY3D copy{};
  copy.dstMemoryType = copy.srcMemoryType = CU_MEMORYTYPE_UNIFIED;
  copy.dstDevice = reinterpret_cast<CUdeviceptr>(node->work.to);
  copy.srcDevice = reinterpret_cast<CUdeviceptr>(node->work.from);
  copy.WidthInBytes = node->work.bytes;
  copy.Height = copy.Depth = 1;
  return give(out, copy);
}

CUresult get_memset(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS* out) {
  const Work& work = node->work;
  return give(out, {reinterpret_cast<CUdeviceptr>(work.to), 0, static_cast<unsigned>(work.value), 1,
                    work.bytes, 1});
}

CUresult instantiate(CUgraphExec* exec, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS* /*params*/) {
  return call("cuGraphInstantiate", [&] {
    if (const CUresult status = unsafe_call()) return status;
    if (world().executables.size() >= world().most_executables) return CUDA_ERROR_OUT_OF_MEMORY;
    if (world().executables.size() >= world().pool_size) {
      world().pool_size += 43;
      world().blocked_instantiations += world().busy ? 1 : 0;
    }
    *exec = new CUgraphExec_st{steps_of(graph)};
    world().executables.insert(*exec);
    return CUDA_SUCCESS;
  });
}

CUresult destroy_exec(CUgraphExec exec) {
  return call(
      "cuGraphExecDestroy",
      [&] {
        if (const CUresult status = unsafe_call()) return status;
        world().executables.erase(exec);
        delete exec;
        return CUDA_SUCCESS;
      },
      false);
}

CUresult update(CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo* info) {
  return call("cuGraphExecUpdate", [&] {
    const Steps next = steps_of(graph);
    *info = {};
    if (next.size() != exec->steps.size()) {
      info->result = CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
    }
    for (std::size_t i = 0; i < next.size() && info->result == CU_GRAPH_EXEC_UPDATE_SUCCESS; ++i) {
      if (next[i].dependencies != exec->steps[i].dependencies) {
        *info = {CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, next[i].source, nullptr};
      } else if (next[i].work.type != exec->steps[i].work.type) {
        *info = {CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED, next[i].source, nullptr};
      }
    }
    if (info->result != CU_GRAPH_EXEC_UPDATE_SUCCESS) return CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
    for (std::size_t i = 0; i < next.size(); ++i) replace(exec->steps[i], next[i].work);
    return CUDA_SUCCESS;
  });
}

Work work_of(const CUgraphNodeParams& params) {
  if (params.type == CU_GRAPH_NODE_TYPE_EMPTY) return {};
  if (params.type == CU_GRAPH_NODE_TYPE_KERNEL) {
    const auto& kernel = params.kernel;
    return Work::launch(kernel.func, kernel.gridDimX, kernel.blockDimX, kernel.kernelParams,
                        kernel.extra, kernel.sharedMemBytes);
  }
  if (params.type == CU_GRAPH_NODE_TYPE_MEMSET) {
    return Work::fill(params.memset.dst, static_cast<int>(params.memset.value),
                      params.memset.width);
  }
  const CUDA_MEMCPY3D& copy = params.memcpy.copyParams;
  return Work::copy(copy.dstDevice, copy.srcDevice, copy.WidthInBytes);
}

CUresult patch(CUgraphExec exec, CUgraphNode node, CUgraphNodeParams* params) {
  return call("cuGraphExecNodeSetParams", [&] {
    CUgraphExec_st::Step* const step = step_of(exec, node);
    if (step == nullptr || step->work.type != params->type) return CUDA_ERROR_INVALID_VALUE;
    Work next = work_of(*params);
    next.cluster = step->work.cluster;
    const CUresult status = next.validate();
    if (status == CUDA_SUCCESS) replace(*step, next);
    return status;
  });
}

CUresult patch_kernel(CUgraphExec exec, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* kernel) {
  CUgraphNodeParams params{};
  params.type = CU_GRAPH_NODE_TYPE_KERNEL;
  static_assert(sizeof params.kernel == sizeof *kernel);
  std::memcpy(&params.kernel, kernel, sizeof *kernel);
  return patch(exec, node, &params);
}

CUresult set_enabled(CUgraphExec exec, CUgraphNode node, unsigned enabled) {
  return call("cuGraphNodeSetEnabled", [&] {
    CUgraphExec_st::Step* const step = step_of(exec, node);
    if (step == nullptr) return CUDA_ERROR_INVALID_VALUE;
    step->switched |= step->enabled != (enabled != 0);
    step->enabled = enabled != 0;
    return CUDA_SUCCESS;
  });
}

CUresult get_enabled(CUgraphExec exec, CUgraphNode node, unsigned* enabled) {
  return call("cuGraphNodeGetEnabled", [&] {
    const CUgraphExec_st::Step* const step = step_of(exec, node);
    if (step == nullptr) return CUDA_ERROR_INVALID_VALUE;
    *enabled = step->enabled ? 1 : 0;
    return CUDA_SUCCESS;
  });
}

CUresult set_params(CUgraphNode node, CUgraphNodeParams* params) {
  return call("cuGraphNodeSetParams", [&] {
    if (node->work.type != params->type) return CUDA_ERROR_INVALID_VALUE;
    Work next = work_of(*params);
    next.cluster = node->work.cluster;
    const CUresult status = next.validate();
    if (status == CUDA_SUCCESS) node->work = std::move(next);
    return status;
  });
}

CUresult create_graph(CUgraph* graph, unsigned /*flags*/) {
  return call("cuGraphCreate", [&] {
    world().graphs.insert(*graph = new CUgraph_st);
    return CUDA_SUCCESS;
  });
}

CUresult add_node(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                  const CUgraphEdgeData* data, std::size_t count, CUgraphNodeParams* params) {
  if (data != nullptr && data->type != 0) ++world().early_starts;
  return call("cuGraphAddNode", [&] {
    const Work work = work_of(*params);
    if (const CUresult status = work.validate()) return status;
    graph->nodes.push_back(
        std::make_unique<CUgraphNode_st>(CUgraphNode_st{work, {after, after + count}}));
    *node = graph->nodes.back().get();
    return CUDA_SUCCESS;
  });
}

CUresult set_attribute(CUgraphNode node, CUkernelNodeAttrID id,
                       const CUkernelNodeAttrValue* value) {
  return call("cuGraphKernelNodeSetAttribute", [&] {
    if (id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) node->work.cluster = value->clusterDim.x;
    world().node_attributes[id] = value->priority;
    return node->work.validate();
  });
}

CUresult launch(CUgraphExec exec, CUstream stream) {
  if (const auto hook = world().before_graph_launch.load()) hook();
  CUstreamCaptureStatus state{};
  if (const CUresult status = is_capturing(stream, &state)) return status;
  return call("cuGraphLaunch", [&] {
    if (state != CU_STREAM_CAPTURE_STATUS_NONE) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    commit(exec);
    for (const auto& step : exec->steps) {
      if (!step.enabled) continue;
      Work work = step.work;
      work.stale_cluster_count = step.cluster_count;
      if (const CUresult status = enqueue(stream, work)) return status;
    }
    return CUDA_SUCCESS;
  });
}

CUresult upload(CUgraphExec exec, CUstream /*stream*/) {
  return call("cuGraphUpload", [&] {
    const CUresult status = unsafe_call();
    if (status == CUDA_SUCCESS) commit(exec);
    return status;
  });
}

}  // namespace

CUresult destroy_graph(CUgraph graph) {
  const std::lock_guard lock(world().mutex);
  world().graphs.erase(graph);
  delete graph;
  return CUDA_SUCCESS;
}

void list_graph_functions(Functions& functions) {
  functions["cuGraphCreate"] = erased(create_graph);
  functions["cuGraphAddNode"] = erased(add_node);
  functions["cuGraphKernelNodeSetAttribute"] = erased(set_attribute);
  functions["cuGraphDestroy"] = erased(destroy_graph);
  functions["cuGraphGetNodes"] = erased(get_nodes<false>);
  functions["cuGraphGetRootNodes"] = erased(get_nodes<true>);
  functions["cuGraphNodeGetDependencies"] = erased(get_dependencies);
  functions["cuGraphNodeGetType"] =
      erased([](CUgraphNode node, CUgraphNodeType* out) { return give(out, node->work.type); });
  functions["cuGraphKernelNodeGetParams"] = erased(get_kernel);
  functions["cuGraphKernelNodeGetAttribute"] = erased(get_attribute);
  functions["cuGraphMemcpyNodeGetParams"] = erased(get_copy);
  functions["cuGraphMemsetNodeGetParams"] = erased(get_memset);
  functions["cuGraphInstantiateWithParams"] = erased(instantiate);
  functions["cuGraphExecDestroy"] = erased(destroy_exec);
  functions["cuGraphExecUpdate"] = erased(update);
  functions["cuGraphExecNodeSetParams"] = erased(patch);
  functions["cuGraphExecKernelNodeSetParams"] = erased(patch_kernel);
  functions["cuGraphLaunch"] = erased(launch);
  functions["cuGraphUpload"] = erased(upload);
  functions["cuGraphNodeSetParams"] = erased(set_params);
  functions["cuGraphNodeSetEnabled"] = erased(set_enabled);
  functions["cuGraphNodeGetEnabled"] = erased(get_enabled);
  functions["cuGraphAddDependencies"] =
      erased([](CUgraph, const CUgraphNode* from, const CUgraphNode* to, const CUgraphEdgeData*,
                std::size_t count) {
        return call("cuGraphAddDependencies", [&] {
          for (std::size_t i = 0; i < count; ++i) to[i]->dependencies.push_back(from[i]);
          return CUDA_SUCCESS;
        });
      });
}

}  // namespace stand_in
