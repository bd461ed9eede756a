enable_language(ASM)

add_library(capgraph_layer SHARED
  entry_stubs.S
  availability.cpp
  background_thread.cpp
  call_rules.cpp
  capture_gate.cpp
  entry_points.cpp
  handover.cpp
  holding.cpp
  hooks.cpp
  interface.cpp
  known_launches.cpp
  launch_hook.cpp
  lazy_loading.cpp
  loaded_objects.cpp
  loader_routes.cpp
  look_ups.cpp
  messages.cpp
  progress.cpp
  real_driver.cpp
  recordability.cpp
  run_report.cpp
  scopes.cpp
  segment_cache.cpp
  segment_graph.cpp
  segment_sizer.cpp
  sender.cpp
  stale_handles.cpp
  stream_state.cpp
  streams.cpp
  thread_tape.cpp
  threads.cpp
  transfer_hook.cpp
  $<TARGET_OBJECTS:capgraph_common>)
add_library(capgraph::layer ALIAS capgraph_layer)

add_executable(capgraph_run ../../tools/run/main.cpp ../../tools/run/report.cpp ../../tools/run/supervise.cpp $<TARGET_OBJECTS:capgraph_common>)
add_executable(capgraph::run ALIAS capgraph_run)
add_dependencies(capgraph_run capgraph_layer)

foreach(target capgraph_layer capgraph_run)
  target_compile_features(${target} PRIVATE cxx_std_17)
  target_include_directories(${target} PRIVATE .. ../../include ../../tools)
  capgraph_warnings(${target})
  if(NOT PROJECT_IS_TOP_LEVEL AND NOT CAPGRAPH_INSTALL)
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endforeach()

# Laid out in the build folder as when installed, so that capgraph-run finds the layer in both.
file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
cmake_path(SET layer_folder NORMALIZE "${PROJECT_BINARY_DIR}/bin/${bin_to_lib}")
cmake_path(IS_PREFIX PROJECT_BINARY_DIR "${layer_folder}" inside_build)
if(NOT inside_build)
  set(layer_folder "${PROJECT_BINARY_DIR}/bin")
endif()
set_target_properties(capgraph_run PROPERTIES
  OUTPUT_NAME capgraph-run EXPORT_NAME run RUNTIME_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/bin>")
target_compile_definitions(capgraph_run PRIVATE
  CAPGRAPH_LAYER_FOLDER="${bin_to_lib}" CAPGRAPH_LAYER_FILE="$<TARGET_SONAME_FILE_NAME:capgraph_layer>")

set_target_properties(capgraph_layer PROPERTIES
  EXPORT_NAME layer SOVERSION ${PROJECT_VERSION_MAJOR} LIBRARY_OUTPUT_DIRECTORY "$<1:${layer_folder}>"
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
target_include_directories(capgraph_layer SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_include_directories(capgraph_layer INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_options(capgraph_layer PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-ffunction-sections>)
set_source_files_properties(loader_routes.cpp PROPERTIES COMPILE_OPTIONS "-fno-sanitize=all;-fno-lto")
target_link_libraries(capgraph_layer PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

# Programs keep pointers to its stubs, so it is never unloaded. It binds its symbols at once,
# because it may be entered from inside the dynamic loader.
target_link_options(capgraph_layer PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
  LINKER:-z,nodelete LINKER:-z,now LINKER:--gc-sections)

# It is loaded into programs that bring their own C++ runtime, perhaps an older one, or have none.
include(CheckLinkerFlag)
check_linker_flag(CXX "-static-libstdc++;-static-libgcc" CAPGRAPH_HAS_STATIC_CXX_RUNTIME)
if(CAPGRAPH_HAS_STATIC_CXX_RUNTIME AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  target_link_options(capgraph_layer PRIVATE
    -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL LINKER:--as-needed LINKER:-z,defs)
endif()

# Link options come before all libraries. So the layer precedes libcuda wherever the user lists the
# two, and --as-needed keeps it though nothing names it.
target_link_options(capgraph_layer INTERFACE
  "$<HOST_LINK:LINKER:--push-state$<COMMA>--no-as-needed$<COMMA>$<TARGET_FILE:capgraph::layer>$<COMMA>--pop-state>")
