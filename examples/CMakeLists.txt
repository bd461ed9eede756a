function(capgraph_example name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
  add_executable(${name} ${arg_SOURCES})
  target_include_directories(${name} PRIVATE .)
  target_link_libraries(${name} PRIVATE capgraph::capgraph ${arg_LINK})
  capgraph_warnings(${name})
  if(CAPGRAPH_BUILD_TESTS)
    capgraph_add_test(example_${name} COMMAND sh "${PROJECT_SOURCE_DIR}/test/tally.sh" $<TARGET_FILE:${name}>)
  endif()
endfunction()

capgraph_example(three_speeds SOURCES three_speeds.cu)
capgraph_example(vector_add SOURCES vector_add.cu)
capgraph_example(hand_built SOURCES hand_built.cu)

# It isn't linked with capgraph, and is tested under capgraph-run.
add_executable(heat heat.cu)
target_compile_options(heat PRIVATE -g)  # So that the report gives its lines.
capgraph_warnings(heat)
if(CAPGRAPH_BUILD_TESTS AND CAPGRAPH_BUILD_LAYER)
  capgraph_add_test(example_heat COMMAND sh "${PROJECT_SOURCE_DIR}/test/tally.sh"
                    $<TARGET_FILE:capgraph_run> --report $<TARGET_FILE:heat>)
  set_tests_properties(example_heat PROPERTIES FAIL_REGULAR_EXPRESSION "none of them sent")
endif()

if(capgraph_has_libraries)
  capgraph_example(decode SOURCES decode/main.cpp decode/model.cu LINK CUDA::cublas)
  capgraph_example(conjugate_gradient SOURCES conjugate_gradient/main.cpp conjugate_gradient/solver.cu
                   LINK CUDA::cublas CUDA::cusparse)
  # The runtime has had cudaLibraryLoadData since 12.8.
  if(TARGET CUDA::nvrtc AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
    capgraph_example(jit_runtime SOURCES jit_runtime/main.cpp jit_runtime/runtime.cpp
                     LINK CUDA::cublas CUDA::nvrtc)
  else()
    capgraph_leave_out(examples/jit_runtime "NVRTC or CUDA 12.8")
  endif()
else()
  capgraph_leave_out("examples/decode, conjugate_gradient and jit_runtime" "cuBLAS, cuSPARSE or cuFFT")
endif()

if(TARGET capgraph_libtorch AND TARGET capgraph::layer)
  capgraph_example(libtorch SOURCES libtorch/main.cpp LINK capgraph::layer)
  capgraph_link_libtorch(libtorch)
else()
  capgraph_leave_out(examples/libtorch "LibTorch on CMAKE_PREFIX_PATH, or the layer")
endif()
