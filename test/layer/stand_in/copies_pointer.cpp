// A program that has its own instance of a library's variable, which points to the driver. It exits
// with 0 if a call through that comes after its launches.

#include "stand_in/stand_in.hpp"
#include "support/kernels.hpp"

extern "C" int (*wait_in_table)();

int main() {
  unsigned* cell = nullptr;
  cudaMalloc(&cell, sizeof *cell);
  for (unsigned i = 0; i < 5; ++i) test::mix(nullptr, cell, i);
  return wait_in_table() == 0 && stand_in::kernels_launched() == 5 ? 0 : 1;
}
