# The table of costly places, which the library and capgraph-run share.
add_library(capgraph_places OBJECT origin.cpp place_text.cpp places.cpp symbols.cpp)
target_compile_features(capgraph_places PRIVATE cxx_std_17)
target_include_directories(capgraph_places PRIVATE .. ../../include)
set_target_properties(capgraph_places PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET default)
target_compile_options(capgraph_places PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
capgraph_warnings(capgraph_places)
