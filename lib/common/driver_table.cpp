#include "common/driver_table.hpp"

namespace capgraph::detail {

bool Driver::find_functions(PFN_cuGetProcAddress_v12000 resolver) noexcept {
  bool complete = true;
#define CAPGRAPH_FIND(member, name, since) \
  complete &= find_function(resolver, member, #name, since);
  CAPGRAPH_DRIVER_FUNCTIONS(CAPGRAPH_FIND)
#undef CAPGRAPH_FIND
  return complete;
}

}  // namespace capgraph::detail
