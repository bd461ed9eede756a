# Finds CUDA, and settles architectures and warnings. Nothing here reaches a user's targets.

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  # For tests, examples and the benchmark. The library's kernels are built for every card.
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    execute_process(COMMAND nvidia-smi -L RESULT_VARIABLE no_gpu OUTPUT_QUIET ERROR_QUIET)
    if(no_gpu EQUAL 0)
      set(CMAKE_CUDA_ARCHITECTURES native)
    else()
      set(CMAKE_CUDA_ARCHITECTURES 90)
    endif()
  endif()
  set(CMAKE_CXX_STANDARD 17)
  set(CMAKE_CUDA_STANDARD 17)
  set(CMAKE_CXX_EXTENSIONS OFF)
endif()

find_package(CUDAToolkit 12.4 REQUIRED GLOBAL)
find_package(Threads REQUIRED GLOBAL)
if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  set(CMAKE_CUDA_COMPILER "${CUDAToolkit_NVCC_EXECUTABLE}")
endif()
enable_language(CUDA)

set(capgraph_has_libraries OFF)
if(TARGET CUDA::cublas AND TARGET CUDA::cusparse AND TARGET CUDA::cufft)
  set(capgraph_has_libraries ON)
elseif(PROJECT_IS_TOP_LEVEL)
  message(NOTICE "capgraph: tests, examples and workloads that need cuBLAS, cuSPARSE or cuFFT are left out")
endif()

function(capgraph_warnings target)
  set(shared -Wall -Wextra -Wshadow)
  list(JOIN shared , for_nvcc)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:${shared};-Wpedantic;-Wconversion>"
    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${for_nvcc}>")
  if(CAPGRAPH_WERROR)
    set_target_properties(${target} PROPERTIES COMPILE_WARNING_AS_ERROR ON)
  endif()
endfunction()
