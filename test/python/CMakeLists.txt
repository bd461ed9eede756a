add_library(python_kernels SHARED kernels.cpp ../stand_in/runtime.cpp)
target_include_directories(python_kernels PRIVATE .. ../../include ../../lib)
target_include_directories(python_kernels SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_compile_options(python_kernels PRIVATE -O0 -g)
target_link_libraries(python_kernels PRIVATE stand_in_libcuda ${CMAKE_DL_LIBS})
target_link_options(python_kernels PRIVATE LINKER:--disable-new-dtags)  # As for any user of the stand-in.
capgraph_warnings(python_kernels)

find_package(Python 3.9 COMPONENTS Interpreter QUIET)
if(Python_FOUND)
  capgraph_add_test(python_module ENVIRONMENT "PYTHONPATH=${PROJECT_SOURCE_DIR}/python"
    COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/module_test.py" $<TARGET_FILE:capgraph_run>
            $<TARGET_FILE:python_kernels>)
else()
  capgraph_leave_out(test/python "Python 3.9")
endif()
