function(capgraph_warnings target)
  set(shared -Wall -Wextra -Wshadow)
  list(JOIN shared , for_nvcc)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:${shared};-Wpedantic;-Wconversion>"
    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${for_nvcc}>")
  if(CAPGRAPH_WERROR)
    set_target_properties(${target} PROPERTIES COMPILE_WARNING_AS_ERROR ON)
  endif()
endfunction()
