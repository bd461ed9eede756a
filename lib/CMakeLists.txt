string(TOUPPER "${CMAKE_CUDA_RUNTIME_LIBRARY}" runtime)
if(BUILD_SHARED_LIBS AND runtime STREQUAL "STATIC")
  message(FATAL_ERROR
    "A shared capgraph needs the shared CUDA runtime: two copies of the runtime don't share a last "
    "error. Set CMAKE_CUDA_RUNTIME_LIBRARY=Shared, or build capgraph as a static library.")
endif()

add_subdirectory(common)
add_subdirectory(places)

# The host code, apart so that the tests can also link it to a stand-in for CUDA.
add_library(capgraph_host OBJECT
  base/buckets.cpp
  base/error.cpp
  base/host_call.cpp
  base/log.cpp
  base/module.cpp
  base/text.cpp
  base/trace.cpp
  cuda/block_pool.cpp
  cuda/check.cpp
  cuda/context.cpp
  cuda/driver.cpp
  cuda/error_watch.cpp
  cuda/function.cpp
  cuda/kernel_ref.cpp
  cuda/layer_link.cpp
  cuda/lifetime.cpp
  cuda/memory.cpp
  cuda/owned_exec.cpp
  cuda/recording_stream.cpp
  analysis/ambiguous_leaves.cpp
  analysis/deferred_destroy.cpp
  analysis/describe.cpp
  analysis/dot.cpp
  analysis/driver_graph.cpp
  analysis/executable.cpp
  analysis/graph_analysis.cpp
  analysis/graph_memory.cpp
  analysis/ignored_by_update.cpp
  analysis/kernel_arguments.cpp
  analysis/kernel_detour.cpp
  analysis/kernel_grids.cpp
  analysis/launching_kernels.cpp
  analysis/node_reader.cpp
  analysis/node_types.cpp
  analysis/non_updatable_nodes.cpp
  analysis/shape.cpp
  graph/conditional_node.cpp
  graph/copy_params.cpp
  graph/driver_params.cpp
  graph/graph.cpp
  graph/graph_exec.cpp
  graph/graph_exec_patch.cpp
  graph/graph_state.cpp
  graph/graph_view_edges.cpp
  graph/graph_view_nodes.cpp
  graph/kernel_attributes.cpp
  graph/kernel_params.cpp
  graph/node.cpp
  graph/restrictions.cpp
  capture/capture.cpp
  capture/capture_guard.cpp
  capture/detached_capture.cpp
  capture/diagnosis.cpp
  capture/insertion.cpp
  capture/open_capture.cpp
  capture/recording.cpp
  ops/control_flow.cpp
  ops/deferred_scope.cpp
  ops/host.cpp
  ops/issue.cpp
  ops/launch.cpp
  ops/parallel.cpp
  ops/taping.cpp
  ops/side_streams.cpp
  ops/stream_attributes.cpp
  ops/transfers.cpp
  ops/value.cpp
  cache/graph_cache.cpp
  cache/key.cpp
  verify/difference.cpp
  verify/snapshot.cpp
  verify/verify.cpp
  region/report/advice.cpp
  region/report/dump.cpp
  region/report/region_diagnostics.cpp
  region/report/report_table.cpp
  region/report/scope_places.cpp
  region/policy/idle_watch.cpp
  region/policy/recording_policy.cpp
  region/policy/timing_policy.cpp
  region/body_recorder.cpp
  region/call.cpp
  region/call_timer.cpp
  region/deferred.cpp
  region/deferred_run.cpp
  region/executables.cpp
  region/hit_verification.cpp
  region/launcher.cpp
  region/memory_budget.cpp
  region/region.cpp
  region/region_state.cpp
  region/registry.cpp
  region/report.cpp
  region/stream_lock.cpp
  adapter/adapter.cpp
  adapter/adapter_keys.cpp
  adapter/adapter_run.cpp
)
set(shared_objects $<TARGET_OBJECTS:capgraph_common> $<TARGET_OBJECTS:capgraph_places>)
add_library(capgraph cuda/kernels.cu $<TARGET_OBJECTS:capgraph_host> ${shared_objects})
target_sources(capgraph_host INTERFACE ${shared_objects})
add_library(capgraph_intercept STATIC shim/intercept.cpp)
add_library(capgraph::capgraph ALIAS capgraph)
add_library(capgraph::intercept ALIAS capgraph_intercept)

foreach(target capgraph_host capgraph capgraph_intercept)
  target_compile_features(${target} PRIVATE cxx_std_17)
  target_include_directories(${target} PRIVATE . ../include)
  target_include_directories(${target} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS} ${capgraph_fmt_headers})
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET default CUDA_VISIBILITY_PRESET default)
  # One "unique" symbol keeps a plugin that holds the library from ever being unloaded.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-gnu-unique>)
  capgraph_warnings(${target})
endforeach()

set_target_properties(capgraph PROPERTIES
  CUDA_STANDARD 17 CUDA_ARCHITECTURES all-major CUDA_RUNTIME_LIBRARY None CUDA_SEPARABLE_COMPILATION OFF
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
capgraph_portable_kernel_flags(kernel_flags)
set_source_files_properties(cuda/kernels.cu PROPERTIES COMPILE_OPTIONS "${kernel_flags}")
target_compile_features(capgraph INTERFACE cxx_std_17)
target_include_directories(capgraph INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(capgraph PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

# Read from the target that links capgraph.
set(wanted "$<UPPER_CASE:$<TARGET_PROPERTY:CUDA_RUNTIME_LIBRARY>>")
if(BUILD_SHARED_LIBS)
  target_link_libraries(capgraph PUBLIC CUDA::cudart)
  # No such target exists: its name is the error message.
  target_link_libraries(capgraph INTERFACE
    "$<$<STREQUAL:${wanted},STATIC>:capgraph::shared_library_needs_CUDA_RUNTIME_LIBRARY_Shared>")
  # The driver keeps pointers to the library's callbacks.
  target_link_options(capgraph PRIVATE LINKER:-z,nodelete)
  target_link_options(capgraph PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
  set_target_properties(capgraph PROPERTIES LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
else()
  target_link_libraries(capgraph INTERFACE "$<IF:$<STREQUAL:${wanted},SHARED>,CUDA::cudart,CUDA::cudart_static>")
endif()

set(wrapped cudaLaunchKernel cudaLaunchKernelExC cudaMemcpyAsync cudaMemsetAsync)
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 13)
  list(PREPEND wrapped __cudaLaunchKernel)
endif()
# --undefined pulls the shim in wherever it stands on the link line.
set(wrap_flags "--undefined=__wrap_cudaLaunchKernel,--wrap=cudaGraphRetainUserObject,--wrap=cudaDeviceSynchronize")
foreach(name IN LISTS wrapped)
  string(APPEND wrap_flags ",--wrap=${name},--wrap=${name}_ptsz")
endforeach()
set(capgraph_wrap_flags "${wrap_flags}" PARENT_SCOPE)
string(REPLACE "," "$<COMMA>" wrap_flags "${wrap_flags}")
set_target_properties(capgraph_intercept PROPERTIES EXPORT_NAME intercept)
target_link_libraries(capgraph_intercept PUBLIC capgraph)
target_link_options(capgraph_intercept INTERFACE "$<HOST_LINK:LINKER:${wrap_flags}>")
