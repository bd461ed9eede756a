if(NOT CAPGRAPH_BUILD_LAYER)
  capgraph_leave_out("the benchmark" "the layer")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp *.cu workloads/*.cpp workloads/*.cu)
add_executable(capgraph_bench ../test/support/allocations.cpp)
if(capgraph_has_libraries)
  list(APPEND sources ../examples/decode/model.cu ../examples/conjugate_gradient/solver.cu)
  target_link_libraries(capgraph_bench PRIVATE CUDA::cublas CUDA::cusparse)
  add_executable(ordinary programs/ordinary.cu)
  target_link_libraries(ordinary PRIVATE CUDA::cublas)
  capgraph_warnings(ordinary)
  add_dependencies(capgraph_bench ordinary capgraph_run)
else()
  list(FILTER sources EXCLUDE REGEX "/(libraries\\.cpp|host_scalars\\.cu|whole_programs\\.cpp)$")
  capgraph_leave_out("the benchmark's workloads that call libraries" "cuBLAS, cuSPARSE or cuFFT")
endif()
target_sources(capgraph_bench PRIVATE ${sources})
target_include_directories(capgraph_bench PRIVATE . ../examples)
target_link_libraries(capgraph_bench PRIVATE capgraph::intercept capgraph::layer ${CMAKE_DL_LIBS})
capgraph_warnings(capgraph_bench)

# One process must time launches both with the shim and without. The linker's __real_ names take
# every CUDA file but intercepted.cu past it.
list(FILTER sources INCLUDE REGEX "\\.cu$")
list(FILTER sources EXCLUDE REGEX "/intercepted\\.cu$")
# -Xcompiler, since nvcc's own -D doesn't reach the launch stubs that it generates.
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS
  "-Xcompiler=-D__cudaLaunchKernel=__real___cudaLaunchKernel,-DcudaLaunchKernel=__real_cudaLaunchKernel")

if(TARGET capgraph_libtorch AND TARGET capgraph::layer)
  add_executable(capgraph_torch_bench torch/main.cpp)
  target_link_libraries(capgraph_torch_bench PRIVATE capgraph::capgraph capgraph::layer)
  capgraph_link_libtorch(capgraph_torch_bench)
  capgraph_warnings(capgraph_torch_bench)
endif()
