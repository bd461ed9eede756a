cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(FROM_GIT)
  include(FetchContent)
  FetchContent_Declare(capgraph GIT_REPOSITORY "${FROM_GIT}" GIT_TAG main
                       BINARY_DIR "${PROJECT_BINARY_DIR}/capgraph")
  FetchContent_MakeAvailable(capgraph)
elseif(FROM_SOURCE)
  # Here the user enables CUDA before capgraph does.
  enable_language(CUDA)
  add_subdirectory("${FROM_SOURCE}" capgraph)
else()
  find_package(capgraph 0.1 REQUIRED)
endif()

add_executable(plain plain.cpp)
target_link_libraries(plain PRIVATE capgraph::capgraph)
if(PLAIN_RUNTIME)
  set_target_properties(plain PROPERTIES CUDA_RUNTIME_LIBRARY ${PLAIN_RUNTIME})
endif()

foreach(program layered scoped)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE -Wl,--as-needed capgraph::capgraph capgraph::layer)
endforeach()

if(NOT ONLY_CPP)
  set(CMAKE_CUDA_ARCHITECTURES 80)
  enable_language(CUDA)
  add_executable(intercepted intercepted.cu)
  target_link_libraries(intercepted PRIVATE capgraph::intercept)
endif()
