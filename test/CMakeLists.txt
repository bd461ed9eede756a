option(CAPGRAPH_TEST_STAND_IN_ONLY "Leave out the tests that link real CUDA" OFF)

function(capgraph_test_objects name)
  add_library(${name} OBJECT ${ARGN})
  target_include_directories(${name} PRIVATE
    "${PROJECT_SOURCE_DIR}/test" "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/lib")
  target_include_directories(${name} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(${name} PUBLIC Catch2::Catch2 Threads::Threads ${CMAKE_DL_LIBS})
  # Tests aren't timed, and build three times as fast unoptimised.
  target_compile_options(${name} PRIVATE $<IF:$<COMPILE_LANGUAGE:CUDA>,-Xcompiler=-O0,-O0>)
  capgraph_warnings(${name})
endfunction()

function(capgraph_test_program name)
  add_executable(${name})
  target_link_libraries(${name} PRIVATE ${ARGN})
  capgraph_add_test(${name} COMMAND $<TARGET_FILE:${name}>)
endfunction()

add_subdirectory(stand_in)

# The contract tests are compiled once, and run on the stand-in and on the real driver.
file(GLOB contract CONFIGURE_DEPENDS support/*.cpp contract/*.cpp)
capgraph_test_objects(contract_tests ${contract})

file(GLOB on_stand_in CONFIGURE_DEPENDS on_stand_in/*.cpp host/*.cpp)
capgraph_test_objects(stand_in_tests ${on_stand_in})
capgraph_test_program(capgraph_stand_in_tests contract_tests stand_in_tests stand_in capgraph_host)

if(CAPGRAPH_TEST_STAND_IN_ONLY)
  return()
endif()

# These run again with the shim: they make the calls that it wraps in ways that the contract tests don't.
file(GLOB wrapped CONFIGURE_DEPENDS support/*.cu gpu/fuzz_*.cpp gpu/fuzz_*.cu gpu/per_thread.cu
  gpu/attributes_test.cpp gpu/broken_fork_test.cpp gpu/launch_syntax_test.cu gpu/libraries_test.cpp
  gpu/lifetime_test.cpp gpu/staging_test.cpp gpu/stream_attributes_test.cpp)
file(GLOB gpu CONFIGURE_DEPENDS gpu/*.cpp gpu/*.cu)
list(REMOVE_ITEM gpu ${wrapped})
set(libraries "")
if(capgraph_has_libraries)
  set(libraries CUDA::cublas CUDA::cusparse CUDA::cufft)
else()
  list(FILTER wrapped EXCLUDE REGEX "libraries_test")
  capgraph_leave_out(test/gpu/libraries_test.cpp "cuBLAS, cuSPARSE or cuFFT")
endif()
capgraph_test_objects(gpu_tests ${gpu})
capgraph_test_objects(wrapped_call_tests ${wrapped})
set_source_files_properties(gpu/launch_syntax_test.cu PROPERTIES COMPILE_OPTIONS --extended-lambda)
set_source_files_properties(gpu/per_thread.cu PROPERTIES COMPILE_OPTIONS --default-stream=per-thread)
capgraph_test_program(capgraph_gpu_tests contract_tests wrapped_call_tests gpu_tests capgraph::capgraph ${libraries})
capgraph_test_program(capgraph_intercept_tests contract_tests wrapped_call_tests capgraph::intercept ${libraries})

# Verification must change no result.
capgraph_add_test(capgraph_gpu_tests_verifying
  ENVIRONMENT CAPGRAPH_VERIFY=1 COMMAND $<TARGET_FILE:capgraph_gpu_tests> "~[no-verify]")

add_subdirectory(plugin)

if(TARGET capgraph_libtorch)
  add_subdirectory(torch)
else()
  capgraph_leave_out(test/torch "LibTorch on CMAKE_PREFIX_PATH")
endif()
