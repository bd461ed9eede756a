// Like entry/loader_routes.cpp, this runs before a sanitizer has started, and is compiled without.

#include "layer/driver/next_loader.hpp"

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
         dladdr(oldest_glibc, &own) != 0 && first.dli_fbase == own.dli_fbase;
}

}  // namespace capgraph::detail
