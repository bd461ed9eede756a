enable_language(ASM)

add_library(capgraph_layer SHARED
  entry/dispatch.cpp
  entry/entry_points.cpp
  entry/entry_stubs.S
  entry/interface.cpp
  entry/loader_hooks.cpp
  entry/loader_routes.cpp
  entry/look_ups.cpp
  entry/python_interface.cpp
  entry/redirection.cpp
  entry/sanitizer_options.cpp
  entry/symbol_search.cpp
  hooks/call_devices.cpp
  hooks/call_facts.cpp
  hooks/capture_checks.cpp
  hooks/exposure_hook.cpp
  hooks/hooks.cpp
  hooks/launch_hook.cpp
  hooks/lazy_loading.cpp
  hooks/profiler_hook.cpp
  hooks/rule_table.cpp
  hooks/stale_handles.cpp
  hooks/stream_hook.cpp
  hooks/submission_hook.cpp
  hooks/transfer_hook.cpp
  hooks/wait_hook.cpp
  hooks/watched_call.cpp
  trip/clock_readings.cpp
  trip/copies.cpp
  trip/operands.cpp
  trip/read_habits.cpp
  trip/skipping.cpp
  trip/sole_stream.cpp
  trip/trip.cpp
  trip/unwaited.cpp
  trip/waits.cpp
  hold/delivery.cpp
  hold/gatherer.cpp
  hold/handover.cpp
  hold/hold_status.cpp
  hold/holding.cpp
  hold/known_launches.cpp
  hold/recordability.cpp
  hold/scopes.cpp
  hold/segment.cpp
  hold/sender.cpp
  hold/sending.cpp
  hold/sole_use.cpp
  hold/thread_state.cpp
  hold/threads.cpp
  hold/timer.cpp
  hold/timer_signal.cpp
  hold/policy/hold_policy.cpp
  hold/policy/segment_sizer.cpp
  watch/known_stacks.cpp
  watch/saving_estimate.cpp
  watch/site_table.cpp
  watch/thread_log.cpp
  send/build_budget.cpp
  send/build_permit.cpp
  send/owed_wait.cpp
  send/precedence.cpp
  send/segment_cache.cpp
  send/segment_graph.cpp
  send/staging.cpp
  send/stream_state.cpp
  send/streams.cpp
  send/transfer_image.S
  process/availability.cpp
  process/background_thread.cpp
  process/exposure.cpp
  process/library_checks.cpp
  process/messages.cpp
  process/pauses.cpp
  process/records.cpp
  driver/driver_call.cpp
  driver/fork_guard.cpp
  driver/function_list.cpp
  driver/load_history.cpp
  driver/loaded_objects.cpp
  driver/next_loader.cpp
  driver/real_driver.cpp
  driver/this_thread.cpp
  $<TARGET_OBJECTS:capgraph_common>)
add_library(capgraph::layer ALIAS capgraph_layer)

# Its own kernels, for every card that the toolkit knows: it is loaded into any program.
set(image "${CMAKE_CURRENT_BINARY_DIR}/transfer_kernels.fatbin")
add_custom_command(OUTPUT "${image}"
  COMMAND ${capgraph_fatbin_command} -I "${CMAKE_CURRENT_SOURCE_DIR}/.." -o "${image}"
          "${CMAKE_CURRENT_SOURCE_DIR}/send/transfer_kernels.cu"
  DEPENDS send/transfer_kernels.cu send/transfer_kernels.hpp VERBATIM)
target_sources(capgraph_layer PRIVATE "${image}")
set_source_files_properties(send/transfer_image.S PROPERTIES
  OBJECT_DEPENDS "${image}" COMPILE_DEFINITIONS "CAPGRAPH_IMAGE=\"${image}\"")

target_compile_features(capgraph_layer PRIVATE cxx_std_17)
target_include_directories(capgraph_layer PRIVATE .. ../../include)
capgraph_warnings(capgraph_layer)

# Laid out in the build folder as when installed, so that capgraph-run finds the layer in both.
file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set(capgraph_bin_to_lib "${bin_to_lib}" PARENT_SCOPE)
cmake_path(SET layer_folder NORMALIZE "${PROJECT_BINARY_DIR}/bin/${bin_to_lib}")
cmake_path(IS_PREFIX PROJECT_BINARY_DIR "${layer_folder}" inside_build)
if(NOT inside_build)
  set(layer_folder "${PROJECT_BINARY_DIR}/bin")
endif()

set_target_properties(capgraph_layer PROPERTIES
  EXPORT_NAME layer SOVERSION ${PROJECT_VERSION_MAJOR} LIBRARY_OUTPUT_DIRECTORY "$<1:${layer_folder}>"
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/entry/exports.map")
target_include_directories(capgraph_layer SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_include_directories(capgraph_layer INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_options(capgraph_layer PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-ffunction-sections>)
set_source_files_properties(entry/loader_routes.cpp driver/next_loader.cpp
  PROPERTIES COMPILE_OPTIONS "-fno-sanitize=all;-fno-lto")
target_link_libraries(capgraph_layer PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

# A call passes through many small functions with cold caches, and optimising across files takes 1 to
# 3% off a loop. The check can't see a linker that the user or a parent project has chosen.
if(PROJECT_IS_TOP_LEVEL AND NOT DEFINED CMAKE_INTERPROCEDURAL_OPTIMIZATION AND NOT CMAKE_LINKER_TYPE
   AND NOT "${CMAKE_CXX_FLAGS} ${CMAKE_SHARED_LINKER_FLAGS}" MATCHES "-fsanitize|-fuse-ld")
  include(CheckIPOSupported)
  check_ipo_supported(RESULT has_ipo LANGUAGES CXX)
  set_target_properties(capgraph_layer PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ${has_ipo})
endif()

# Programs keep pointers to its stubs, so it is never unloaded. It binds its symbols at once,
# because it may be entered from inside the dynamic loader.
target_link_options(capgraph_layer PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/entry/exports.map"
  LINKER:-z,nodelete LINKER:-z,now LINKER:--gc-sections)

# It is loaded into programs that bring their own C++ runtime, perhaps an older one, or have none.
include(CheckLinkerFlag)
check_linker_flag(CXX "-static-libstdc++;-static-libgcc" CAPGRAPH_HAS_STATIC_CXX_RUNTIME)
if(CAPGRAPH_HAS_STATIC_CXX_RUNTIME AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  target_link_options(capgraph_layer PRIVATE
    -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL LINKER:--as-needed LINKER:-z,defs)
endif()

# Link options come before all libraries, and --as-needed keeps the layer though nothing names it.
target_link_options(capgraph_layer INTERFACE
  "$<HOST_LINK:LINKER:--push-state$<COMMA>--no-as-needed$<COMMA>$<TARGET_FILE:capgraph::layer>$<COMMA>--pop-state>")
