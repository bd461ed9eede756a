# A project written against release 0.2. Nothing in this folder is ever edited: if it stops building
# or passing, capgraph has broken its compatibility promise. What 0.1 had is in ../release_0_1.
cmake_minimum_required(VERSION 3.25)
project(release_0_2 LANGUAGES C CXX CUDA)

if(NOT TARGET capgraph::capgraph)
  find_package(capgraph 0.2 REQUIRED)
endif()
find_package(CUDAToolkit REQUIRED)

add_library(kernels OBJECT kernels.cu)
add_library(program OBJECT program.cpp)
target_link_libraries(program PRIVATE capgraph::capgraph)

add_executable(with_targets)
target_link_libraries(with_targets PRIVATE -Wl,--as-needed program kernels capgraph::capgraph capgraph::layer)

add_executable(from_c from_c.c)
set_target_properties(from_c PROPERTIES C_STANDARD 90)
target_link_libraries(from_c PRIVATE capgraph::layer)

add_executable(ordinary ordinary.cpp)
target_link_libraries(ordinary PRIVATE kernels CUDA::cudart_static ${CMAKE_DL_LIBS})
add_custom_target(under_capgraph_run COMMAND capgraph::run $<TARGET_FILE:ordinary> preloaded DEPENDS ordinary)

# For the script, which also links these without CMake.
file(GENERATE OUTPUT objects CONTENT "$<TARGET_OBJECTS:program>\n$<TARGET_OBJECTS:kernels>\n")
file(GENERATE OUTPUT runtime CONTENT "$<TARGET_FILE:CUDA::cudart_static>\n")

find_path(torch_headers c10/cuda/CUDAStream.h)
find_library(torch_cuda_file torch_cuda HINTS "${torch_headers}/../lib")
if(torch_headers AND torch_cuda_file)
  cmake_path(GET torch_cuda_file PARENT_PATH torch_folder)
  add_executable(torch_function torch_function.cpp)
  set_target_properties(torch_function PROPERTIES CUDA_RUNTIME_LIBRARY Shared)
  target_include_directories(torch_function SYSTEM PRIVATE "${torch_headers}")
  target_link_directories(torch_function PRIVATE "${torch_folder}")
  target_link_options(torch_function PRIVATE LINKER:--no-as-needed LINKER:--allow-shlib-undefined)
  target_link_libraries(torch_function PRIVATE capgraph::capgraph torch_cuda torch_cpu c10_cuda c10)
endif()
