# Only capgraph-run --skip-waits loads it, from beside the layer.
add_library(capgraph_clock SHARED clock.cpp)
target_compile_features(capgraph_clock PRIVATE cxx_std_17)
target_include_directories(capgraph_clock PRIVATE ..)
capgraph_warnings(capgraph_clock)

get_target_property(layer_folder capgraph_layer LIBRARY_OUTPUT_DIRECTORY)
set_target_properties(capgraph_clock PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${layer_folder}" CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
# A sanitizer reads the clock as it starts, before instrumented code could run.
target_compile_options(capgraph_clock PRIVATE -fno-exceptions -fno-sanitize=all)
target_link_options(capgraph_clock PRIVATE LINKER:--as-needed)
target_link_libraries(capgraph_clock PRIVATE ${CMAKE_DL_LIBS})
