# What the library, the layer and capgraph-run share. None of it calls the CUDA runtime.
add_library(capgraph_common OBJECT
  driver_table.cpp
  environment.cpp
  kernel_info.cpp
  loaded_libraries.cpp
  pointers.cpp
  runtime_names.cpp
  segment_summary.cpp
  ../tape/launch_attributes.cpp
  ../tape/tape.cpp
  ../tape/tape_graph.cpp)
target_compile_features(capgraph_common PRIVATE cxx_std_17)
target_include_directories(capgraph_common PRIVATE .. ../../include)
target_include_directories(capgraph_common SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
# The layer's version script hides these functions, and its link drops those that it doesn't call.
set_target_properties(capgraph_common PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET default)
target_compile_options(capgraph_common PRIVATE
  -ffunction-sections -fno-semantic-interposition $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
capgraph_warnings(capgraph_common)
