// A stripped library with the name and the habits of cuBLAS.

#include <cuda.h>

namespace {

[[gnu::noinline]] int read_back(unsigned* result, CUdeviceptr from) {
  void* function = nullptr;
  cuGetProcAddress("cuMemcpyDtoH", &function, 12040, 0, nullptr);
  const auto copy = reinterpret_cast<decltype(&cuMemcpyDtoH)>(function);
  return copy(result, from, sizeof *result) == CUDA_SUCCESS ? 0 : 13;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] int cublasSdot_v2(const unsigned* values,
                                                            unsigned* result) {
  return read_back(result, reinterpret_cast<CUdeviceptr>(values)) + 1;
}
