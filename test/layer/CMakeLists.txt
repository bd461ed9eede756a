# Every file that these tests open is found relative to their program.

capgraph_test_objects(layer_support
  ../support/allocations.cpp ../support/main.cpp ../support/rig.cpp support/layer_rig.cpp
  support/trip_rig.cpp)
target_compile_definitions(layer_support PRIVATE CAPGRAPH_CLOCK_FILE="$<TARGET_FILE_NAME:capgraph_clock>")
add_dependencies(layer_support capgraph_clock)
capgraph_test_objects(layer_contract_tests
  contract/deferral_test.cpp contract/property_test.cpp contract/scopes_test.cpp
  contract/threads_test.cpp contract/transfers_test.cpp contract/trips_test.cpp
  contract/trips_property_test.cpp contract/unwaited_test.cpp)

function(layer_test_library name file folder)
  add_library(${name} SHARED ${ARGN})
  set_target_properties(${name} PROPERTIES
    OUTPUT_NAME ${file} LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/${folder}")
  target_include_directories(${name} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  capgraph_warnings(${name})
endfunction()

layer_test_library(inner_driver inner_driver . $<TARGET_OBJECTS:stand_in_driver_objects>)
layer_test_library(wrapper_libcuda cuda wrapper stand_in/wrapper_libcuda.cpp)
foreach(target inner_driver wrapper_libcuda)
  target_link_options(${target} PRIVATE LINKER:-Bsymbolic)
endforeach()
set_target_properties(wrapper_libcuda PROPERTIES SOVERSION 1)

set(plugins "")
foreach(role lower upper neighbour linked unannounced initialised early scripted wrappers wrapped
             underlinked per_thread table waiting newer interposer hook nccl)
  layer_test_library(plugin_${role} ${role} plugins stand_in/plugin.cpp)
  target_compile_definitions(plugin_${role} PRIVATE ROLE_${role})
  list(APPEND plugins plugin_${role})
endforeach()
target_link_libraries(plugin_upper PRIVATE -Wl,--no-as-needed plugin_lower)
target_link_libraries(plugin_wrapped PRIVATE -Wl,--no-as-needed plugin_wrappers)
foreach(role linked unannounced initialised early wrapped per_thread table newer)
  target_link_libraries(plugin_${role} PRIVATE stand_in_libcuda)
endforeach()
target_link_options(plugin_unannounced PRIVATE -nostartfiles)
target_link_options(plugin_initialised PRIVATE LINKER:-init,initialise)
foreach(role linked wrappers wrapped underlinked)
  target_link_options(plugin_${role} PRIVATE LINKER:-z,lazy)
endforeach()
# So that its call of its own function goes through the loader.
target_compile_options(plugin_wrappers PRIVATE -O0)

add_executable(driverless stand_in/driverless.cpp)
target_link_libraries(driverless PRIVATE ${CMAKE_DL_LIBS})
capgraph_warnings(driverless)

foreach(name fixed_address copies_pointer)
  capgraph_test_objects(${name}_program stand_in/${name}.cpp)
  target_compile_options(${name}_program PRIVATE -fno-pie)
  add_executable(${name})
  target_link_libraries(${name} PRIVATE -no-pie ${name}_program stand_in)
endforeach()
target_link_libraries(copies_pointer PRIVATE plugin_table)

capgraph_test_objects(unlinked_program stand_in/unlinked.cpp)
add_executable(unlinked)
target_link_libraries(unlinked PRIVATE unlinked_program capgraph_host stand_in)

# A program with places to find: as users debug it, as they optimise it, without lines, and stripped.
layer_test_library(small_cublas cublas_small plugins stand_in/small_cublas.cpp)
layer_test_library(small_cupti cupti plugins stand_in/small_cupti.cpp)
target_link_libraries(small_cublas PRIVATE stand_in_libcuda)
target_link_options(small_cublas PRIVATE -s)
set(waiting_builds debug optimised lineless stripped)
set(waiting_flags "-O0$<SEMICOLON>-g" "-O2$<SEMICOLON>-g" "-O0$<SEMICOLON>-g0" "-O0$<SEMICOLON>-g0")
foreach(build flags IN ZIP_LISTS waiting_builds waiting_flags)
  add_executable(waiting_${build} stand_in/waiting.cpp)
  target_include_directories(waiting_${build} PRIVATE .. stand_in/include)
  target_include_directories(waiting_${build} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS} ../../include)
  target_compile_options(waiting_${build} PRIVATE "${flags}")
  target_link_libraries(waiting_${build} PRIVATE stand_in small_cublas small_cupti)
  set_target_properties(waiting_${build} PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
  capgraph_warnings(waiting_${build})
  list(APPEND plugins waiting_${build})
endforeach()
target_link_options(waiting_stripped PRIVATE -s)

capgraph_test_objects(layer_stand_in_tests
  stand_in/building_test.cpp stand_in/cancellation_test.cpp stand_in/devices_test.cpp
  stand_in/faults_test.cpp stand_in/function_list_test.cpp stand_in/hold_policy_test.cpp stand_in/simulated_machine.cpp
  stand_in/loader_test.cpp stand_in/plain_launch_test.cpp
  stand_in/redirection_test.cpp stand_in/run_test.cpp stand_in/scaling_test.cpp
  stand_in/unmarked_test.cpp
  stand_in/segment_sizer_test.cpp stand_in/sender_test.cpp stand_in/signals_test.cpp
  stand_in/trips_test.cpp stand_in/compare_test.cpp stand_in/places_test.cpp stand_in/report_test.cpp
  # The layer hides these, so their unit tests get a copy.
  ../../lib/layer/driver/function_list.cpp ../../lib/layer/hold/policy/hold_policy.cpp
  ../../lib/layer/hold/policy/segment_sizer.cpp ../../lib/layer/send/build_budget.cpp
  ../../lib/layer/trip/read_habits.cpp ../../lib/layer/watch/saving_estimate.cpp ../../tools/run/ratio.cpp)
target_include_directories(layer_stand_in_tests PRIVATE ../../bench ../../tools)
target_include_directories(layer_stand_in_tests SYSTEM PRIVATE ${capgraph_json_headers})
add_dependencies(layer_stand_in_tests capgraph_run)  # It may have to download those.
set_source_files_properties(stand_in/places_test.cpp PROPERTIES COMPILE_OPTIONS -g1 SKIP_PRECOMPILE_HEADERS ON)
# The simulation runs millions of launches.
set_source_files_properties(stand_in/simulated_machine.cpp ../../lib/layer/hold/policy/hold_policy.cpp
  PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
target_compile_definitions(layer_stand_in_tests PRIVATE
  LAYER_PATH="$<TARGET_SONAME_FILE:capgraph_layer>" RUN_PATH="$<TARGET_FILE:capgraph_run>")
if(TARGET CUDA::cuda_driver)
  target_sources(layer_stand_in_tests PRIVATE stand_in/toolkit_functions_test.cpp)
  target_compile_definitions(layer_stand_in_tests PRIVATE TOOLKIT_LIBCUDA="$<TARGET_FILE:CUDA::cuda_driver>")
else()
  capgraph_leave_out(test/layer/stand_in/toolkit_functions_test.cpp "the toolkit's libcuda")
endif()
find_library(CAPGRAPH_UCS NAMES libucs.so.0 HINTS ENV LD_LIBRARY_PATH)
if(CAPGRAPH_UCS AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_sources(layer_stand_in_tests PRIVATE stand_in/ucx_test.cpp)
  set_source_files_properties(stand_in/ucx_test.cpp PROPERTIES COMPILE_DEFINITIONS UCS_PATH="${CAPGRAPH_UCS}")
else()
  capgraph_leave_out(test/layer/stand_in/ucx_test.cpp "UCX on x86-64")
endif()
# libcuda is listed first, as a user might, and --as-needed must drop neither.
capgraph_test_program(capgraph_layer_stand_in_tests -Wl,--as-needed layer_support layer_contract_tests
  layer_stand_in_tests capgraph_host stand_in capgraph::layer)
target_link_options(capgraph_layer_stand_in_tests PRIVATE LINKER:--export-dynamic-symbol=while_loading)
add_dependencies(capgraph_layer_stand_in_tests
  unlinked driverless fixed_address copies_pointer inner_driver wrapper_libcuda capgraph_run ${plugins})

include(CheckLinkerFlag)
check_linker_flag(CXX -fsanitize=address CAPGRAPH_HAS_ADDRESS_SANITIZER)
if(CAPGRAPH_HAS_ADDRESS_SANITIZER AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  foreach(program sanitized sanitized_with_defaults)
    add_executable(${program} stand_in/sanitized.cpp)
    target_compile_options(${program} PRIVATE -fsanitize=address)
    target_link_options(${program} PRIVATE -fsanitize=address)
    add_dependencies(capgraph_layer_stand_in_tests ${program})
  endforeach()
  target_compile_definitions(sanitized_with_defaults PRIVATE HAS_DEFAULTS)
  target_compile_definitions(layer_stand_in_tests PRIVATE HAS_SANITIZED_PROGRAMS)
elseif(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  capgraph_leave_out(test/layer/stand_in/sanitized.cpp AddressSanitizer)
endif()

if(CAPGRAPH_TEST_STAND_IN_ONLY)
  return()
endif()

set(gpu gpu/building_test.cpp gpu/constructor_test.cpp gpu/kernels.cu gpu/launches_test.cpp gpu/memory_test.cpp
  gpu/process_test.cpp gpu/registers_test.cpp gpu/trip_kernels.cu gpu/trips_test.cpp gpu/two_processes_test.cpp
  ../support/gpu_kernels.cu ../support/kernels.cu ../support/registers.cu)
set(libraries "")
if(capgraph_has_libraries AND TARGET CUDA::cusolver AND TARGET CUDA::curand AND TARGET CUDA::nvrtc)
  list(APPEND gpu gpu/libraries_test.cpp)
  set(libraries CUDA::cublas CUDA::cufft CUDA::curand CUDA::cusolver CUDA::nvrtc)
else()
  capgraph_leave_out(test/layer/gpu/libraries_test.cpp "cuBLAS, cuSPARSE, cuFFT, cuRAND, cuSOLVER or NVRTC")
endif()
capgraph_test_objects(layer_gpu_tests ${gpu})
set_source_files_properties(gpu/kernels.cu PROPERTIES COMPILE_OPTIONS -Xptxas=-suppress-stack-size-warning)
capgraph_test_program(capgraph_layer_gpu_tests layer_support layer_contract_tests layer_gpu_tests
  capgraph::capgraph capgraph::layer ${libraries})

layer_test_library(constructor_plugin constructor_plugin . gpu/constructor_plugin.cpp)
target_link_options(capgraph_layer_gpu_tests PRIVATE LINKER:--export-dynamic-symbol=while_loading)
add_dependencies(capgraph_layer_gpu_tests constructor_plugin)

add_executable(launches_kernels gpu/launches_kernels.cu)
set_target_properties(launches_kernels PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
target_link_libraries(launches_kernels PRIVATE capgraph::capgraph capgraph::layer)
capgraph_warnings(launches_kernels)
add_dependencies(capgraph_layer_gpu_tests launches_kernels)

add_executable(managed_variable gpu/managed_variable.cu)
capgraph_warnings(managed_variable)
add_dependencies(capgraph_layer_gpu_tests managed_variable capgraph_run)

if(capgraph_has_libraries)
  add_executable(costly_places gpu/costly_places.cu)
  target_compile_options(costly_places PRIVATE -g)
  target_link_libraries(costly_places PRIVATE CUDA::cublas)
  capgraph_warnings(costly_places)
  target_sources(layer_gpu_tests PRIVATE gpu/report_test.cpp)
  add_dependencies(capgraph_layer_gpu_tests costly_places)
else()
  capgraph_leave_out(test/layer/gpu/report_test.cpp "cuBLAS, cuSPARSE or cuFFT")
endif()
find_path(CAPGRAPH_CUPTI_HEADERS cupti.h HINTS ${CUDAToolkit_INCLUDE_DIRS} "${CUDAToolkit_LIBRARY_ROOT}/extras/CUPTI/include")
if(TARGET CUDA::cupti AND CAPGRAPH_CUPTI_HEADERS)
  target_sources(layer_gpu_tests PRIVATE gpu/profiler_test.cpp)
  target_include_directories(layer_gpu_tests SYSTEM PRIVATE "${CAPGRAPH_CUPTI_HEADERS}")
  target_link_libraries(capgraph_layer_gpu_tests PRIVATE CUDA::cupti)
else()
  capgraph_leave_out(test/layer/gpu/profiler_test.cpp CUPTI)
endif()

if(TARGET CUDA::cuda_driver)
  layer_test_library(links_driver_plugin links_driver_plugin . gpu/links_driver_plugin.cpp)
  target_link_libraries(links_driver_plugin PRIVATE CUDA::cuda_driver)
  add_executable(links_driver gpu/links_driver.cpp)
  target_link_libraries(links_driver PRIVATE CUDA::cuda_driver capgraph::capgraph capgraph::layer)
  capgraph_warnings(links_driver)
  add_dependencies(capgraph_layer_gpu_tests links_driver links_driver_plugin)
endif()

# The fuzzer of the GPU tests, with its regions deferred, and with the whole of it deferred too.
capgraph_add_test(fuzzer_with_layer
  ENVIRONMENT "LD_PRELOAD=$<TARGET_FILE:capgraph_layer>" COMMAND $<TARGET_FILE:capgraph_gpu_tests> "[fuzz]")
capgraph_add_test(fuzzer_under_capgraph_run
  COMMAND $<TARGET_FILE:capgraph_run> $<TARGET_FILE:capgraph_intercept_tests> "[fuzz]")
