// One source for the shared libraries that the loader's tests open, each with a ROLE_ of its own.

#include <cuda.h>
#include <dlfcn.h>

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

#elif defined(ROLE_linked)
int wait_for_device() { return cuCtxSynchronize(); }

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
