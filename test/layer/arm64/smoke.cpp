// Takes each path through the layer's assembly once. Catch2 isn't built for this processor.

#include "stand_in/stand_in.hpp"
#include "support/kernels.hpp"

#include <capgraph/deferred.h>

#include <cuda.h>
#include <dlfcn.h>

#include <array>
#include <cstdio>
#include <cstdlib>

#define EXPECT(condition) ((condition) || fail(#condition))

namespace {

bool fail(const char* condition) {
  std::fprintf(stderr, "expected %s\n", condition);
  std::exit(1);  // NOLINT(concurrency-mt-unsafe)
}

}  // namespace

int main() {
  unsigned* cell = nullptr;
  unsigned expected = 0;
  cudaMalloc(&cell, sizeof *cell);
  cudaMemcpy(cell, &expected, sizeof expected, cudaMemcpyHostToDevice);

  EXPECT(capgraph_defer_begin() == 1);
  for (unsigned value = 0; value < 6; ++value) {
    // The last three arguments are on the stack.
    std::array<void*, 2> arguments = {static_cast<void*>(&cell), &value};
    EXPECT(cuLaunchKernel(reinterpret_cast<CUfunction>(test::mix_kernel), 1, 1, 1, 1, 1, 1, 0,
                          nullptr, arguments.data(), nullptr) == CUDA_SUCCESS);
    test::mix(nullptr, cell, 7);
    expected = test::fold(test::fold(expected, value), 7);
  }
  EXPECT(stand_in::kernels_launched() < 12);

  // A floating-point argument survives the sending of a graph.
  auto* const echo =
      reinterpret_cast<int (*)(CUtexref, float)>(dlsym(RTLD_NEXT, "cuTexRefSetMipmapLevelBias"));
  EXPECT(echo(nullptr, 3.5F) == 3);
  EXPECT(stand_in::kernels_launched() == 12);
  EXPECT(stand_in::live_executables() > 0);
  capgraph_defer_end();

  unsigned seen = 0;
  cudaMemcpy(&seen, cell, sizeof seen, cudaMemcpyDeviceToHost);
  EXPECT(seen == expected);
  // The layer comes next after this program, so only a search from the real caller finds it.
  EXPECT(dlsym(RTLD_NEXT, "capgraph_defer_end") != nullptr);
  EXPECT(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD) != nullptr);
}
