# The build for pip: the layer and capgraph-run, with no CUDA toolkit. What they need comes from the
# wheels that pyproject.toml requires.

if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux OR NOT layer_has_stubs)
  message(FATAL_ERROR "capgraph's layer needs Linux on x86-64 or ARM64.")
endif()
find_package(Threads REQUIRED)
find_package(Python REQUIRED COMPONENTS Interpreter)

# The folder in which `package` has installed a file whose path ends in `file`.
function(capgraph_wheel_folder result package file)
  execute_process(COMMAND "${Python_EXECUTABLE}" -c "from importlib.metadata import files
print(next(path for path in files('${package}') if path.match('${file}')).locate().parent, end='')"
    OUTPUT_VARIABLE folder COMMAND_ERROR_IS_FATAL ANY)
  set(${result} "${folder}" PARENT_SCOPE)
endfunction()

capgraph_wheel_folder(CUDAToolkit_INCLUDE_DIRS nvidia-cuda-runtime include/cuda.h)
capgraph_wheel_folder(json_folder nlohmann-json nlohmann/json.hpp)
cmake_path(GET json_folder PARENT_PATH capgraph_json_headers)
set(capgraph_fatbin_command "${Python_EXECUTABLE}" "${PROJECT_SOURCE_DIR}/python/compile_kernels.py")

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
foreach(part lib/common lib/places lib/layer lib/clock tools/run)
  add_subdirectory(${part})
endforeach()

# pip puts a wheel's data in the folder above its scripts. So capgraph-run finds the libraries where
# it would in any installation, and no Python has to start before the command does.
install(TARGETS capgraph_run DESTINATION "${SKBUILD_SCRIPTS_DIR}")
install(TARGETS capgraph_layer capgraph_clock
        LIBRARY DESTINATION "${SKBUILD_DATA_DIR}/${CMAKE_INSTALL_LIBDIR}" NAMELINK_SKIP)
