include(CMakePackageConfigHelpers)

set(config_dir "${CMAKE_INSTALL_LIBDIR}/cmake/capgraph")
install(TARGETS capgraph capgraph_intercept EXPORT capgraph)
set(pc_files capgraph capgraph-intercept)
if(CAPGRAPH_BUILD_LAYER)
  install(TARGETS capgraph_layer capgraph_run EXPORT capgraph)
  install(TARGETS capgraph_clock)
  list(APPEND pc_files capgraph-layer)
endif()
install(DIRECTORY include/capgraph TYPE INCLUDE)
install(EXPORT capgraph NAMESPACE capgraph:: FILE capgraph-targets.cmake DESTINATION "${config_dir}")

configure_file(cmake/capgraph-config.cmake.in capgraph-config.cmake @ONLY)
write_basic_package_version_file(capgraph-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/capgraph-config.cmake"
              "${PROJECT_BINARY_DIR}/capgraph-config-version.cmake" DESTINATION "${config_dir}")

# Paths are relative to the .pc file, so the tree can be moved.
file(RELATIVE_PATH pc_libdir "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_LIBDIR}")
file(RELATIVE_PATH pc_includedir "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
set(pc_runtime "")
if(BUILD_SHARED_LIBS)
  set(pc_runtime "-lcudart")
endif()
foreach(name ${pc_files})
  configure_file(cmake/${name}.pc.in ${name}.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/${name}.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endforeach()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME
      "capgraph-${PROJECT_VERSION}-cuda${CUDAToolkit_VERSION_MAJOR}-${CMAKE_SYSTEM_PROCESSOR}")
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES "/\\\\.git/" "/\\\\.deps/" "/build/")
  include(CPack)
endif()
