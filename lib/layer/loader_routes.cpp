// A sanitizer calls dlsym while it starts, before any constructor has run and before instrumented
// code can. So this file is compiled without sanitizers, allocates nothing, and uses no inline
// function of the standard library, of which the linker might pick an instrumented copy.

#include "layer/loader_routes.hpp"

#include "layer/this_thread.hpp"

#include <dlfcn.h>

namespace capgraph::detail {
namespace {

#if defined(__x86_64__)
constexpr const char* oldest_glibc = "GLIBC_2.2.5";
#else
constexpr const char* oldest_glibc = "GLIBC_2.17";
#endif

Dlsym libc_dlsym() noexcept {
  return reinterpret_cast<Dlsym>(dlvsym(RTLD_NEXT, "dlsym", oldest_glibc));
}

void* find_next(void*& cached, const char* name) noexcept {
  void* function = __atomic_load_n(&cached, __ATOMIC_RELAXED);
  if (function != nullptr) return function;
  function = libc_dlsym()(RTLD_NEXT, name);
  __atomic_store_n(&cached, function, __ATOMIC_RELAXED);
  return function;
}

}  // namespace

bool hears_every_dlopen = false;

Dlsym next_dlsym() noexcept {
  static void* cached = nullptr;
  return reinterpret_cast<Dlsym>(find_next(cached, "dlsym"));
}

Dlopen next_dlopen() noexcept {
  static void* cached = nullptr;
  return reinterpret_cast<Dlopen>(find_next(cached, "dlopen"));
}

bool answers_dlsym() noexcept {
  Dl_info first{};
  Dl_info own{};
  return libc_dlsym() != nullptr && dladdr(libc_dlsym()(RTLD_DEFAULT, "dlsym"), &first) != 0 &&
         dladdr(&hears_every_dlopen, &own) != 0 && first.dli_fbase == own.dli_fbase;
}

extern "C" [[gnu::used]] Dlsym capgraph_route_dlsym(void* /*handle*/, const char* name,
                                                    const void* caller) noexcept {
  // cudnnCreate and cublasCreate aren't the driver's; cuFileRead isn't either, but looks it.
  const bool driver_like =
      name != nullptr && name[0] == 'c' && name[1] == 'u' && name[2] >= 'A' && name[2] <= 'Z';
  return driver_like ? route_driver_name(name, caller) : next_dlsym();
}

extern "C" [[gnu::used]] Dlopen capgraph_route_dlopen(const char* /*path*/, int flags,
                                                      const void* /*caller*/) noexcept {
  if (this_thread.tape != nullptr || (flags & RTLD_DEEPBIND) != 0 ||
      __atomic_load_n(&hears_every_dlopen, __ATOMIC_RELAXED)) {
    before_dlopen(flags);
  }
  return next_dlopen();
}

}  // namespace capgraph::detail
