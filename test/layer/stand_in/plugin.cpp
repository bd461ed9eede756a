// One source for the shared libraries that the loader's tests open, each with a ROLE_ of its own.

#include "oldest_glibc.hpp"

#include <cuda.h>
#include <dlfcn.h>

#include <cstring>

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {

#if defined(ROLE_lower)
int shared_name() { return 2; }
int cudnnCreate() { return 3; }
int cuFileRead() { return 4; }

#elif defined(ROLE_upper)
// It needs the lower one. The sums keep these from being tail calls.
int shared_name() { return 1; }
int call_found(void* handle, const char* name) {
  const auto function = reinterpret_cast<int (*)()>(dlsym(handle, name));
  return 10 + (function != nullptr ? function() : 0);
}
int opens_neighbour() {
  return 10 + (dlopen("$ORIGIN/libneighbour.so", RTLD_NOW) != nullptr ? 1 : 0);
}

#elif defined(ROLE_linked) || defined(ROLE_unannounced) || defined(ROLE_wrapped)
int wait_for_device() { return cuCtxSynchronize(); }

#elif defined(ROLE_initialised)
void initialise() {}
int wait_for_device() { return cuCtxSynchronize(); }

#elif defined(ROLE_underlinked)
int sees_driver() { return dlsym(RTLD_DEFAULT, "cuCtxSynchronize") != nullptr ? 1 : 0; }
int wait_for_device() { return cuCtxSynchronize(); }

#elif defined(ROLE_per_thread)
[[gnu::tls_model("initial-exec")]] static thread_local CUresult (*volatile own)() =
    cuCtxSynchronize;
int wait_for_device() { return own(); }

#elif defined(ROLE_table)
CUresult (*wait_in_table)() = cuCtxSynchronize;

#elif defined(ROLE_waiting)
void while_loading();
[[gnu::constructor]] void wait_for_program() { while_loading(); }

#elif defined(ROLE_early)
// It keeps the driver's function from its constructor on.
CUresult (*volatile kept)() = nullptr;
[[gnu::constructor]] void keep() { kept = cuCtxSynchronize; }
int wait_for_device() { return kept(); }

#elif defined(ROLE_scripted)
// It has no text that names the driver, as an interpreter's foreign-function module hasn't.
void* find_in(void* handle, const char* name) {
  void* volatile found = dlsym(handle, name);
  return found;
}

#elif defined(ROLE_wrappers)
// It has the driver's names as a function and as a variable, and asks whether there is a third.
int wrapped_calls = 0;
CUresult cuCtxSynchronize() {
  ++wrapped_calls;
  return reinterpret_cast<CUresult (*)()>(
      dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuCtxSynchronize"))();
}
void* variable asm("cuInit") = nullptr;
[[gnu::constructor]] void fill_in() { variable = &wrapped_calls; }
[[gnu::weak]] int weak_function() asm("cuMemAdvise");
int keeps_own_names() { return variable == &wrapped_calls && weak_function == nullptr ? 1 : 0; }
int wait_for_device() { return cuCtxSynchronize(); }

#elif defined(ROLE_hook)
// It hooks dlsym too, as libraries that share out a card do.
static decltype(&dlsym) libc_dlsym() {
  return reinterpret_cast<decltype(&dlsym)>(dlvsym(RTLD_NEXT, "dlsym", test::oldest_glibc));
}
int interposed_calls = 0;
CUresult cuCtxSynchronize() {
  ++interposed_calls;
  return reinterpret_cast<CUresult (*)()>(
      libc_dlsym()(dlopen("libcuda.so.1", RTLD_NOW), "cuCtxSynchronize"))();
}
void* dlsym(void* handle, const char* name) {
  if (handle != RTLD_NEXT && std::strcmp(name, "cuCtxSynchronize") == 0) {
    return reinterpret_cast<void*>(cuCtxSynchronize);
  }
  return libc_dlsym()(handle, name);
}

#elif defined(ROLE_newer)
CUresult cuWaitInNewWay();
int wait_for_device() { return cuWaitInNewWay(); }

#elif defined(ROLE_interposer)
int interposed_calls = 0;
CUresult cuCtxSynchronize() {
  ++interposed_calls;
  return reinterpret_cast<CUresult (*)()>(dlsym(RTLD_NEXT, "cuCtxSynchronize"))();
}
#endif
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
