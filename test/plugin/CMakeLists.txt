# A plugin with a CAPTURED site is loaded, used and unloaded. The library is in the plugin, or in
# the host.
foreach(holder plugin host)
  set(plugin capgraph_plugin_with_library_in_${holder})
  set(host capgraph_host_with_library_in_${holder})
  add_library(${plugin} MODULE plugin.cu)
  add_executable(${host} host.cpp)
  # With default visibility, the "unique" symbols of the plugin's own templates keep it loaded.
  target_compile_options(${plugin} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Xcompiler=-fno-gnu-unique>)
  target_link_libraries(${host} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  add_dependencies(${host} ${plugin})
  capgraph_warnings(${plugin})
  capgraph_warnings(${host})
  foreach(scenario main-thread worker-thread callback)
    capgraph_add_test(${host}_${scenario} TIMEOUT 60
      COMMAND sh "${PROJECT_SOURCE_DIR}/test/tally.sh" $<TARGET_FILE:${host}> $<TARGET_FILE:${plugin}> ${scenario})
  endforeach()
endforeach()

target_link_libraries(capgraph_plugin_with_library_in_plugin PRIVATE capgraph::capgraph)
target_link_libraries(capgraph_host_with_library_in_plugin PRIVATE CUDA::cudart_static)

target_include_directories(capgraph_plugin_with_library_in_host PRIVATE ../../include)
target_compile_definitions(capgraph_host_with_library_in_host PRIVATE HOST_HAS_LIBRARY)
target_link_libraries(capgraph_host_with_library_in_host PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,capgraph>)
set_target_properties(capgraph_host_with_library_in_host PROPERTIES ENABLE_EXPORTS ON)
