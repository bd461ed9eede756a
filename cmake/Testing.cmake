# What the tests and the examples share.

# usage: capgraph_add_test(NAME [TIMEOUT SECONDS] [ENVIRONMENT NAME=VALUE...] COMMAND ...)
# The command sees little of the user's environment. Status 77 is a skip.
function(capgraph_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" TIMEOUT "ENVIRONMENT;COMMAND")
  if(NOT arg_TIMEOUT)
    set(arg_TIMEOUT 600)
  endif()
  add_test(NAME ${name} COMMAND bash "${PROJECT_SOURCE_DIR}/test/isolate.sh" ${arg_ENVIRONMENT} ${arg_COMMAND})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT ${arg_TIMEOUT} RESOURCE_LOCK gpu)
  # LD_LIBRARY_PATH may be how CUDA is found, but it may also have an installed capgraph.
  foreach(library capgraph capgraph_layer)
    if(TARGET ${library})
      set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT_MODIFICATION
                   "LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:${library}>")
    endif()
  endforeach()
endfunction()

# Says that a part isn't built, now and in the summary of `dev test`.
file(WRITE "${PROJECT_BINARY_DIR}/left_out.txt" "")
function(capgraph_leave_out part wanted)
  message(NOTICE "capgraph: left out: ${part}, for want of ${wanted}")
  file(APPEND "${PROJECT_BINARY_DIR}/left_out.txt" "${part}, for want of ${wanted}\n")
endfunction()
