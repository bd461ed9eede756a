# The layer's own CMake file in a project that needs no CUDA compiler, so that it can be cross-compiled.
cmake_minimum_required(VERSION 3.25)
project(layer_for_arm64 VERSION 0 LANGUAGES CXX)

include(GNUInstallDirs)
find_package(Threads REQUIRED)
set(CMAKE_CXX_STANDARD 17)
cmake_path(SET root NORMALIZE "${PROJECT_SOURCE_DIR}/../../..")

function(capgraph_warnings target)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wpedantic;-Wconversion;-Werror>")
endfunction()
add_subdirectory("${root}/lib/common" common)
add_subdirectory("${root}/lib/layer" layer)

include_directories("${root}/include" "${root}/lib" "${root}/test")
include_directories(SYSTEM ${CUDAToolkit_INCLUDE_DIRS})
file(GLOB model "${root}/test/stand_in/*.cpp")
list(FILTER model EXCLUDE REGEX "(_test|/runtime)\\.cpp$")
add_library(cuda SHARED ${model} ../stand_in/libcuda.cpp)
set_target_properties(cuda PROPERTIES SOVERSION 1 LINK_OPTIONS LINKER:-Bsymbolic)

add_executable(smoke smoke.cpp "${root}/test/stand_in/runtime.cpp")
target_compile_definitions(smoke PRIVATE STAND_IN_IS_LIBCUDA)
target_link_libraries(smoke PRIVATE cuda capgraph::layer ${CMAKE_DL_LIBS})
