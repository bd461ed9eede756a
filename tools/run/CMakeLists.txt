add_executable(capgraph_run command.cpp comparison.cpp json.cpp log_file.cpp main.cpp options.cpp
  output_file.cpp outputs.cpp preload.cpp ratio.cpp report.cpp supervise.cpp trace.cpp
  $<TARGET_OBJECTS:capgraph_common> $<TARGET_OBJECTS:capgraph_places>)
add_executable(capgraph::run ALIAS capgraph_run)
add_dependencies(capgraph_run capgraph_layer capgraph_clock)
if(TARGET capgraph_json)
  add_dependencies(capgraph_run capgraph_json)
endif()
target_compile_features(capgraph_run PRIVATE cxx_std_17)
target_include_directories(capgraph_run PRIVATE .. ../../lib ../../include)
target_include_directories(capgraph_run SYSTEM PRIVATE ${capgraph_json_headers})
target_link_libraries(capgraph_run PRIVATE ${CMAKE_DL_LIBS})
target_link_options(capgraph_run PRIVATE LINKER:--gc-sections)
capgraph_warnings(capgraph_run)

set_target_properties(capgraph_run PROPERTIES
  OUTPUT_NAME capgraph-run EXPORT_NAME run RUNTIME_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/bin>")
target_compile_definitions(capgraph_run PRIVATE
  CAPGRAPH_LAYER_FOLDER="${capgraph_bin_to_lib}" CAPGRAPH_LAYER_FILE="$<TARGET_SONAME_FILE_NAME:capgraph_layer>"
  CAPGRAPH_CLOCK_FILE="$<TARGET_FILE_NAME:capgraph_clock>")
