# The stand-in for CUDA. A program that links `stand_in` gets it in place of both the runtime and
# the driver. As with CUDA, the runtime is part of the program, and the driver is a libcuda.so.1.

add_library(stand_in_driver_objects OBJECT
  graphs.cpp layer_kernels.cpp libcuda.cpp memory.cpp model.cpp queue.cpp streams.cpp work.cpp)
set_target_properties(stand_in_driver_objects PROPERTIES POSITION_INDEPENDENT_CODE ON)

add_library(stand_in_libcuda SHARED $<TARGET_OBJECTS:stand_in_driver_objects>)
set_target_properties(stand_in_libcuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
# It binds its own calls to itself, as the real one does.
target_link_options(stand_in_libcuda PRIVATE LINKER:-Bsymbolic)

add_library(stand_in OBJECT runtime.cpp)
target_link_libraries(stand_in PUBLIC stand_in_libcuda Threads::Threads ${CMAKE_DL_LIBS})
# The loader searches DT_RPATH before LD_LIBRARY_PATH, which may have the real driver. DT_RUNPATH,
# the linker's default, comes after it.
target_link_options(stand_in INTERFACE LINKER:--disable-new-dtags)

foreach(target stand_in_driver_objects stand_in)
  target_include_directories(${target} PRIVATE .. ../../include ../../lib)
  target_include_directories(${target} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_compile_options(${target} PRIVATE -O0)
  capgraph_warnings(${target})
endforeach()
