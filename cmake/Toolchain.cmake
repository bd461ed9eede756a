# Finds CUDA, and settles architectures. Nothing here reaches a user's targets.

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
  # A toolkit without them may still turn up another version's libraries on the system.
  get_target_property(blas_directories CUDA::cublas INTERFACE_INCLUDE_DIRECTORIES)
  find_file(CAPGRAPH_BLAS_HEADER cublas_v2.h PATHS ${blas_directories} NO_DEFAULT_PATH)
  if(CAPGRAPH_BLAS_HEADER)
    set(capgraph_has_libraries ON)
  endif()
endif()

# usage: COMMAND ${capgraph_fatbin_command} -I FOLDER -o OUTPUT SOURCE
set(capgraph_fatbin_command "${CUDAToolkit_NVCC_EXECUTABLE}" -fatbin -arch=all-major -std=c++17
                            -Wno-deprecated-gpu-targets)
if(CMAKE_CUDA_HOST_COMPILER)
  list(APPEND capgraph_fatbin_command -ccbin "${CMAKE_CUDA_HOST_COMPILER}")
endif()

# What the library's kernels need besides code for each major architecture. Jetson cards can't run
# that code, so they get the user's own architectures, and PTX that any card can compile.
function(capgraph_portable_kernel_flags result)
  execute_process(COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" --list-gpu-arch OUTPUT_VARIABLE listing)
  string(REGEX MATCHALL "[0-9]+" supported "${listing}")
  list(SORT supported COMPARE NATURAL)
  list(GET supported 0 oldest)
  set(flags "-gencode=arch=compute_${oldest},code=compute_${oldest}")

  set(wanted ${CMAKE_CUDA_ARCHITECTURES})
  if(wanted STREQUAL "native")
    set(wanted ${CMAKE_CUDA_ARCHITECTURES_NATIVE})
  elseif(wanted STREQUAL "all")
    set(wanted ${supported})
  endif()
  string(REGEX MATCHALL "[0-9]+" wanted "${wanted}")
  list(REMOVE_DUPLICATES wanted)
  foreach(number IN LISTS wanted)
    if(number IN_LIST supported)
      list(APPEND flags "-gencode=arch=compute_${number},code=sm_${number}")
    endif()
  endforeach()
  set(${result} "${flags}" PARENT_SCOPE)
endfunction()
