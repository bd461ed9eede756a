// Like entry/loader_routes.cpp, this runs before a sanitizer has started, and is compiled without.

#include "layer/driver/next_loader.hpp"

namespace capgraph::detail {
namespace {

#if defined(__x86_64__)
constexpr const char* oldest_glibc = "GLIBC_2.2.5";
#else
constexpr const char* oldest_glibc = "GLIBC_2.17";
#endif

bool deep_binding = false;

void* find_next(void*& cached, const char* name) noexcept {
  void* function = __atomic_load_n(&cached, __ATOMIC_RELAXED);
  if (function != nullptr) return function;
  function = libc_dlsym()(RTLD_NEXT, name);
  __atomic_store_n(&cached, function, __ATOMIC_RELAXED);
  return function;
}

/// Not strcmp, which a sanitizer replaces.
bool equal(const char* a, const char* b) noexcept {
  while (*a != '\0' && *a == *b) ++a, ++b;
  return *a == *b;
}

}  // namespace

Dlsym libc_dlsym() noexcept {
  static void* cached = nullptr;
  if (__atomic_load_n(&cached, __ATOMIC_RELAXED) == nullptr) {
    __atomic_store_n(&cached, dlvsym(RTLD_NEXT, "dlsym", oldest_glibc), __ATOMIC_RELAXED);
  }
  return reinterpret_cast<Dlsym>(__atomic_load_n(&cached, __ATOMIC_RELAXED));
}

Dlsym next_dlsym() noexcept {
  static void* cached = nullptr;
  return reinterpret_cast<Dlsym>(find_next(cached, "dlsym"));
}

Dlopen next_dlopen() noexcept {
  static void* cached = nullptr;
  return reinterpret_cast<Dlopen>(find_next(cached, "dlopen"));
}

Dlclose next_dlclose() noexcept {
  static void* cached = nullptr;
  return reinterpret_cast<Dlclose>(find_next(cached, "dlclose"));
}

Dladdr next_dladdr() noexcept {
  static void* cached = nullptr;
  return reinterpret_cast<Dladdr>(find_next(cached, "dladdr"));
}

bool has_deep_binding() noexcept { return __atomic_load_n(&deep_binding, __ATOMIC_RELAXED); }
void note_deep_binding() noexcept { __atomic_store_n(&deep_binding, true, __ATOMIC_RELAXED); }

bool is_named_like_driver(const char* symbol) noexcept {
  return symbol[0] == 'c' && symbol[1] == 'u' && symbol[2] >= 'A' && symbol[2] <= 'Z';
}

bool is_profiler_switch(const char* symbol) noexcept {
  return symbol[0] == 'c' &&
         (equal(symbol, "cuptiActivityEnable") || equal(symbol, "cuptiActivityEnable_v2") ||
          equal(symbol, "cuptiActivityEnableAndDump") ||
          equal(symbol, "cuptiActivityEnableContext") || equal(symbol, "cuptiActivityDisable") ||
          equal(symbol, "cuptiActivityDisable_v2") ||
          equal(symbol, "cuptiActivityDisableContext") || equal(symbol, "cuptiFinalize"));
}

bool concerns_layer(const char* symbol) noexcept {
  return symbol != nullptr &&
         (is_named_like_driver(symbol) || finds_symbols(symbol) || is_profiler_switch(symbol));
}

bool finds_symbols(const char* symbol) noexcept {
  return equal(symbol, "dlsym") || equal(symbol, "dlvsym");
}

}  // namespace capgraph::detail
