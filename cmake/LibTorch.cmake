# Finds LibTorch for the example, tests and benchmark that use it. Only its libraries and headers
# are looked up: Torch's own CMake package changes the CUDA flags of the whole project.
find_path(CAPGRAPH_TORCH_HEADERS c10/cuda/CUDAStream.h HINTS ${CMAKE_PREFIX_PATH} ${Torch_DIR}
          PATH_SUFFIXES include ../../include ../../../include)
find_library(CAPGRAPH_TORCH_CUDA torch_cuda HINTS "${CAPGRAPH_TORCH_HEADERS}/../lib")
if(NOT CAPGRAPH_TORCH_HEADERS OR NOT CAPGRAPH_TORCH_CUDA)
  return()
endif()

cmake_path(GET CAPGRAPH_TORCH_CUDA PARENT_PATH torch_libraries)
add_library(capgraph_libtorch INTERFACE)
target_include_directories(capgraph_libtorch SYSTEM INTERFACE "${CAPGRAPH_TORCH_HEADERS}")
target_include_directories(capgraph_libtorch INTERFACE "${PROJECT_SOURCE_DIR}/examples")
target_link_directories(capgraph_libtorch INTERFACE "${torch_libraries}")
target_link_libraries(capgraph_libtorch INTERFACE torch_cuda torch_cpu c10_cuda c10)
# torch_cuda registers its kernels when it loads, whether or not anything refers to it by name.
target_link_options(capgraph_libtorch INTERFACE LINKER:--no-as-needed LINKER:--allow-shlib-undefined)

function(capgraph_link_libtorch program)
  target_link_libraries(${program} PRIVATE capgraph_libtorch)
  # LibTorch links the shared runtime, and the program must have only that one.
  set_target_properties(${program} PROPERTIES CUDA_RUNTIME_LIBRARY Shared)
endfunction()
