#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

// The library calls the driver rather than the runtime wherever it can. Driver calls leave the
// user's last error alone, cost a third as much, and, asked for by version, have one signature
// under CUDA 12 and 13.
// clang-format off
#define CAPGRAPH_DRIVER_FUNCTIONS(X) \
  X(ctx_get_current, cuCtxGetCurrent, 4000) \
  X(ctx_get_device, cuCtxGetDevice, 2000) \
  X(ctx_get_id, cuCtxGetId, 12000) \
  X(ctx_set_current, cuCtxSetCurrent, 4000) \
  X(device_get_attribute, cuDeviceGetAttribute, 2000) \
  X(device_get_count, cuDeviceGetCount, 2000) \
  X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, 10010) \
  X(stream_create, cuStreamCreate, 2000) \
  X(stream_get_attribute, cuStreamGetAttribute, 11000) \
  X(stream_copy_attributes, cuStreamCopyAttributes, 11000) \
  X(stream_get_ctx, cuStreamGetCtx, 9020) \
  X(stream_get_id, cuStreamGetId, 12000) \
  X(stream_query, cuStreamQuery, 2000) \
  X(stream_wait_event, cuStreamWaitEvent, 3020) \
  X(stream_synchronize, cuStreamSynchronize, 2000) \
  X(is_capturing, cuStreamIsCapturing, 10000) \
  X(capture_info, cuStreamGetCaptureInfo, 12030) \
  X(begin_capture, cuStreamBeginCapture, 10010) \
  X(begin_capture_to_graph, cuStreamBeginCaptureToGraph, 12030) \
  X(end_capture, cuStreamEndCapture, 10000) \
  X(update_capture_dependencies, cuStreamUpdateCaptureDependencies, 12030) \
  X(event_create, cuEventCreate, 2000) \
  X(event_destroy, cuEventDestroy, 4000) \
  X(event_query, cuEventQuery, 2000) \
  X(event_record, cuEventRecordWithFlags, 11010) \
  X(mem_alloc, cuMemAlloc, 3020) \
  X(mem_free, cuMemFree, 3020) \
  X(mem_host_alloc, cuMemHostAlloc, 2020) \
  X(mem_free_host, cuMemFreeHost, 2000) \
  X(pointer_get_attributes, cuPointerGetAttributes, 7000) \
  X(memcpy_async, cuMemcpyAsync, 4000) \
  X(memset_async, cuMemsetD8Async, 3020) \
  X(launch_kernel, cuLaunchKernelEx, 11060) \
  X(launch_host_func, cuLaunchHostFunc, 10000) \
  X(kernel_get_function, cuKernelGetFunction, 12000) \
  X(func_get_attribute, cuFuncGetAttribute, 2020) \
  X(func_set_attribute, cuFuncSetAttribute, 9000) \
  X(module_get_global, cuModuleGetGlobal, 3020) \
  X(func_get_module, cuFuncGetModule, 11000) \
  X(func_get_name, cuFuncGetName, 12030) \
  X(func_get_param_info, cuFuncGetParamInfo, 12040) \
  X(graph_create, cuGraphCreate, 10000) \
  X(graph_clone, cuGraphClone, 10000) \
  X(graph_destroy, cuGraphDestroy, 10000) \
  X(graph_get_nodes, cuGraphGetNodes, 10000) \
  X(graph_get_roots, cuGraphGetRootNodes, 10000) \
  X(graph_add_node, cuGraphAddNode, 12030) \
  X(graph_add_edges, cuGraphAddDependencies, 12030) \
  X(graph_remove_edges, cuGraphRemoveDependencies, 12030) \
  X(graph_dot_print, cuGraphDebugDotPrint, 11030) \
  X(graph_retain_user_object, cuGraphRetainUserObject, 11030) \
  X(user_object_create, cuUserObjectCreate, 11030) \
  X(user_object_release, cuUserObjectRelease, 11030) \
  X(conditional_handle_create, cuGraphConditionalHandleCreate, 12030) \
  X(node_destroy, cuGraphDestroyNode, 10000) \
  X(node_find_in_clone, cuGraphNodeFindInClone, 10000) \
  X(node_get_type, cuGraphNodeGetType, 10000) \
  X(node_get_dependencies, cuGraphNodeGetDependencies, 12030) \
  X(node_get_dependents, cuGraphNodeGetDependentNodes, 12030) \
  X(node_set_params, cuGraphNodeSetParams, 12020) \
  X(kernel_node_get_params, cuGraphKernelNodeGetParams, 12000) \
  X(kernel_node_get_attribute, cuGraphKernelNodeGetAttribute, 11000) \
  X(kernel_node_set_attribute, cuGraphKernelNodeSetAttribute, 11000) \
  X(kernel_node_copy_attributes, cuGraphKernelNodeCopyAttributes, 11000) \
  X(memcpy_node_get_params, cuGraphMemcpyNodeGetParams, 10000) \
  X(memset_node_get_params, cuGraphMemsetNodeGetParams, 10000) \
  X(host_node_get_params, cuGraphHostNodeGetParams, 10000) \
  X(child_node_get_graph, cuGraphChildGraphNodeGetGraph, 10000) \
  X(record_node_get_event, cuGraphEventRecordNodeGetEvent, 11010) \
  X(wait_node_get_event, cuGraphEventWaitNodeGetEvent, 11010) \
  X(alloc_node_get_params, cuGraphMemAllocNodeGetParams, 11040) \
  X(free_node_get_params, cuGraphMemFreeNodeGetParams, 11040) \
  X(semaphore_signal_node_get_params, cuGraphExternalSemaphoresSignalNodeGetParams, 11020) \
  X(semaphore_wait_node_get_params, cuGraphExternalSemaphoresWaitNodeGetParams, 11020) \
  X(batch_node_get_params, cuGraphBatchMemOpNodeGetParams, 11070) \
  X(instantiate, cuGraphInstantiateWithParams, 12000) \
  X(exec_destroy, cuGraphExecDestroy, 10000) \
  X(exec_get_flags, cuGraphExecGetFlags, 12000) \
  X(exec_launch, cuGraphLaunch, 10000) \
  X(exec_upload, cuGraphUpload, 11010) \
  X(exec_update, cuGraphExecUpdate, 12000) \
  X(exec_node_set_params, cuGraphExecNodeSetParams, 12020) \
  X(exec_kernel_set_params, cuGraphExecKernelNodeSetParams, 12000) \
  X(exec_node_get_enabled, cuGraphNodeGetEnabled, 11060) \
  X(exec_node_set_enabled, cuGraphNodeSetEnabled, 11060)
// clang-format on

namespace capgraph::detail {

/// The library and the layer each fill in one of these, and pass it to the code that they share.
struct Driver {
#define CAPGRAPH_MEMBER(member, name, version) PFN_##name##_v##version member = nullptr;
  CAPGRAPH_DRIVER_FUNCTIONS(CAPGRAPH_MEMBER)
#undef CAPGRAPH_MEMBER

  // Spelled out because older toolkits' headers lack it. Null before CUDA 12.9 drivers.
  using LogCallback = void (*)(void* data, int level, char* message, size_t length);
  CUresult (*register_log_callback)(LogCallback, void* data, void** handle) = nullptr;
  CUresult (*unregister_log_callback)(void* handle) = nullptr;

  int version = 0;

  /// Fills in the functions that every supported driver has, and returns whether it found them all.
  [[nodiscard]] bool find_functions(PFN_cuGetProcAddress_v12000 resolver) noexcept;
};

/// Asks the driver for one version of a function, in which stream 0 is the legacy stream.
template <class Function>
bool find_function(PFN_cuGetProcAddress_v12000 resolver, Function& function, const char* name,
                   int version) noexcept {
  return resolver != nullptr &&
         resolver(name, reinterpret_cast<void**>(&function), version,
                  CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr) == CUDA_SUCCESS &&
         function != nullptr;
}

}  // namespace capgraph::detail
