// A libcuda.so.1 as WSL has it: a wrapper that opens the real driver, and looks its functions up.

#include <cuda.h>
#include <dlfcn.h>

#include <cstdlib>

namespace {

template <class Function>
Function* inner(const char* name, Function* /*type*/) {
  return reinterpret_cast<Function*>(dlsym(dlopen(std::getenv("INNER_DRIVER"), RTLD_NOW), name));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
CUresult cuInit(unsigned flags) { return inner("cuInit", cuInit)(flags); }

CUresult cuGetProcAddress_v2(const char* name, void** function, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult* found) {
  return inner("cuGetProcAddress_v2", cuGetProcAddress_v2)(name, function, version, flags, found);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
