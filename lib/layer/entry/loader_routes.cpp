// Where the layer's dlsym, dlvsym and dlopen send each call.
//
// A sanitizer calls dlsym while it starts, before any constructor has run and before instrumented
// code can. So this file is compiled without sanitizers, allocates nothing, and uses no inline
// function of the standard library, of which the linker might pick an instrumented copy.

#include "layer/driver/next_loader.hpp"
#include "layer/driver/this_thread.hpp"
#include "layer/entry/look_ups.hpp"
#include "layer/hold/holding.hpp"

#include <dlfcn.h>

namespace capgraph::detail {

extern "C" [[gnu::used]] Dlsym capgraph_route_dlsym(void* /*handle*/, const char* name,
                                                    void* /*unused*/, const void* caller) noexcept {
  return concerns_layer(name) && may_replace(name, caller) ? find_with_next_dlsym : next_dlsym();
}

/// For a caller that has gone round the layer, and any other hook, to libc's own.
extern "C" [[gnu::used]] Dlsym capgraph_route_libc_dlsym(void* /*handle*/, const char* name,
                                                         void* /*unused*/,
                                                         const void* caller) noexcept {
  return concerns_layer(name) && may_replace(name, caller) ? find_with_libc_dlsym : libc_dlsym();
}

/// The driver's names have no version, so only a look-up of dlsym could lead to them.
extern "C" [[gnu::used]] Dlvsym capgraph_route_libc_dlvsym(void* /*handle*/, const char* name,
                                                           const char* /*version*/,
                                                           const void* caller) noexcept {
  return name != nullptr && finds_symbols(name) && may_replace(name, caller) ? find_with_dlvsym
                                                                             : dlvsym;
}

extern "C" [[gnu::used]] Dlopen capgraph_route_dlopen(const char* /*path*/, int flags) noexcept {
  this_thread.binds_deeply = (flags & RTLD_DEEPBIND) != 0;
  if (this_thread.binds_deeply) note_deep_binding();
  if (this_thread.state != nullptr) before_dlopen();
  return next_dlopen();
}

}  // namespace capgraph::detail
