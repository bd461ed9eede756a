// Launches on the stand-in, for the tests of the Python module.

#include "support/kernels.hpp"

#include "stand_in/stand_in.hpp"

#include <atomic>

namespace {

std::atomic<std::size_t> launches{0};

unsigned* cell() {
  static unsigned* const address = [] {
    void* memory = nullptr;
    cudaMalloc(&memory, sizeof(unsigned));
    cudaMemset(memory, 0, sizeof(unsigned));
    return static_cast<unsigned*>(memory);
  }();
  return address;
}

}  // namespace

extern "C" {

void launch(int count) {
  for (int i = 0; i < count; ++i, ++launches) test::mix(nullptr, cell(), 1);
}

/// How many launches haven't reached the driver.
int count_held() { return static_cast<int>(launches - stand_in::kernels_launched()); }

/// Whether every launch has run, once.
int read_back() {
  unsigned expected = 0;
  for (std::size_t i = 0; i < launches; ++i) expected = test::fold(expected, 1);
  unsigned value = 0;
  cudaMemcpy(&value, cell(), sizeof value, cudaMemcpyDeviceToHost);
  return value == expected ? 1 : 0;
}
}
