// The driver's names that the stand-in's libcuda.so.1 exports.

#include "stand_in/model.hpp"

#undef cuGetProcAddress

namespace {

template <class Function, class... Args>
CUresult call_by_name(const char* name, Function* /*type*/, Args... arguments) {
  void* function = nullptr;
  stand_in::find_function(name, &function, 0, 0, nullptr);
  return reinterpret_cast<Function*>(function)(arguments...);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {

CUresult cuCtxSynchronize() { return call_by_name("cuCtxSynchronize", cuCtxSynchronize); }

/// A function of a driver that is newer than the layer.
CUresult cuWaitInNewWay() { return cuCtxSynchronize(); }

CUresult cuGetProcAddress_v2(const char* name, void** function, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult* found) {
  const std::string wanted = name;
  // In such a driver, a known name may have a new meaning too.
  if (wanted == "cuWaitInNewWay" || (version >= 14000 && wanted == "cuEventQuery")) {
    *function = stand_in::erased(cuWaitInNewWay);
    return CUDA_SUCCESS;
  }
  if (wanted == "cuGraphGetId" || wanted == "cuGraphNeverHeardOf" ||
      wanted == "cuMemcpyWithAttributesAsync") {
    *function = stand_in::erased([] { return CUDA_SUCCESS; });
    return CUDA_SUCCESS;
  }
  return stand_in::find_function(name, function, version, flags, found);
}

CUresult cuInit(unsigned flags) { return flags == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE; }

CUresult cuLaunchKernel(CUfunction function, unsigned x, unsigned y, unsigned z, unsigned width,
                        unsigned height, unsigned depth, unsigned shared, CUstream stream,
                        void** arguments, void** extra) {
  return call_by_name("cuLaunchKernel", cuLaunchKernel, function, x, y, z, width, height, depth,
                      shared, stream, arguments, extra);
}

/// Returns its floating-point argument, to show that it arrived.
CUresult cuTexRefSetMipmapLevelBias(CUtexref /*texture*/, float bias) {
  return static_cast<CUresult>(static_cast<int>(bias));
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
