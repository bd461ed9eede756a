# The layer's own CMake file in a project that doesn't enable CUDA, so that it can be cross-compiled.
cmake_minimum_required(VERSION 3.25)
project(layer_for_arm64 VERSION 0 LANGUAGES CXX)

include(GNUInstallDirs)
find_package(Threads REQUIRED)
set(CMAKE_CXX_STANDARD 17)
cmake_path(SET root NORMALIZE "${PROJECT_SOURCE_DIR}/../../..")

set(CAPGRAPH_WERROR ON)
include("${root}/cmake/Warnings.cmake")
set(capgraph_fatbin_command nvcc -fatbin -arch=sm_90 -std=c++17)
add_subdirectory("${root}/lib/common" common)
add_subdirectory("${root}/lib/layer" layer)
add_subdirectory("${root}/lib/clock" clock)
add_subdirectory("${root}/test/stand_in" stand_in)

add_executable(smoke smoke.cpp)
target_include_directories(smoke PRIVATE "${root}/include" "${root}/lib" "${root}/test")
target_include_directories(smoke SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(smoke PRIVATE stand_in capgraph::layer)
