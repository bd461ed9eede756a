// A program that isn't position-independent, and takes the address of a function that is newer than
// the layer. It prints how many of its launches the driver has before and after calling that.

#include "stand_in/stand_in.hpp"
#include "support/kernels.hpp"

#include <cstdio>

extern "C" int cuWaitInNewWay();  // NOLINT(readability-identifier-naming)

int main() {
  unsigned* cell = nullptr;
  cudaMalloc(&cell, sizeof *cell);
  int (*volatile const wait)() = cuWaitInNewWay;
  for (unsigned i = 0; i < 5; ++i) test::mix(nullptr, cell, i);
  const std::size_t before = stand_in::kernels_launched();
  wait();
  std::printf("%zu, then %zu\n", before, stand_in::kernels_launched());
}
