// Where the layer's dlsym and dlopen send each call.
//
// A sanitizer calls dlsym while it starts, before any constructor has run and before instrumented
// code can. So this file is compiled without sanitizers, allocates nothing, and uses no inline
// function of the standard library, of which the linker might pick an instrumented copy.

#include "layer/driver/next_loader.hpp"
#include "layer/driver/this_thread.hpp"
#include "layer/entry/look_ups.hpp"
#include "layer/hold/holding.hpp"
#include "layer/process/library_checks.hpp"

#include <dlfcn.h>

namespace capgraph::detail {

extern "C" [[gnu::used]] Dlsym capgraph_route_dlsym(void* /*handle*/, const char* name,
                                                    const void* caller) noexcept {
  // cudnnCreate and cublasCreate aren't the driver's; cuFileRead isn't either, but looks it.
  const bool driver_like =
      name != nullptr && name[0] == 'c' && name[1] == 'u' && name[2] >= 'A' && name[2] <= 'Z';
  return driver_like ? route_driver_name(name, caller) : next_dlsym();
}

extern "C" [[gnu::used]] Dlopen capgraph_route_dlopen(const char* /*path*/, int flags,
                                                      const void* /*caller*/) noexcept {
  if (this_thread.state != nullptr || (flags & RTLD_DEEPBIND) != 0 ||
      __atomic_load_n(&hears_every_dlopen, __ATOMIC_RELAXED)) {
    before_dlopen(flags);
  }
  return next_dlopen();
}

}  // namespace capgraph::detail
