# A project written against release 0.1. Nothing in this folder is ever edited: if it stops building
# or passing, capgraph has broken its compatibility promise.
cmake_minimum_required(VERSION 3.25)
project(release_0_1 LANGUAGES CXX CUDA)

find_package(capgraph 0.1 REQUIRED)

add_library(program OBJECT main.cu graphs.cu regions.cu long_macro.cpp)
target_link_libraries(program PUBLIC capgraph::capgraph)

add_executable(plain)
target_link_libraries(plain PRIVATE program)

add_executable(with_target)
target_link_libraries(with_target PRIVATE program capgraph::intercept)

# The link line that the manual of 0.1 printed for builds without CMake.
add_executable(with_flags)
target_link_directories(with_flags PRIVATE "$<TARGET_FILE_DIR:capgraph::capgraph>")
target_link_libraries(with_flags PRIVATE program
  -lcapgraph_intercept -lcapgraph -Wl,--undefined=__wrap_cudaLaunchKernel
  -Wl,--wrap=cudaLaunchKernel,--wrap=cudaLaunchKernel_ptsz,--wrap=cudaLaunchKernelExC,--wrap=cudaLaunchKernelExC_ptsz
  -Wl,--wrap=cudaMemcpyAsync,--wrap=cudaMemcpyAsync_ptsz,--wrap=cudaMemsetAsync,--wrap=cudaMemsetAsync_ptsz
  -Wl,--wrap=cudaGraphRetainUserObject,--wrap=cudaDeviceSynchronize
  -Wl,--wrap=__cudaLaunchKernel,--wrap=__cudaLaunchKernel_ptsz)
