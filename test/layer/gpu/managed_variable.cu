// A program that reads a __managed__ variable after each wait. It prints how many reads were stale.

#include <cstdio>

namespace {

__managed__ int counter;

__global__ void increment() { ++counter; }

}  // namespace

int main() {
  int stale = 0;
  for (int pass = 1; pass <= 500; ++pass) {
    increment<<<1, 1>>>();
    if (cudaDeviceSynchronize() != cudaSuccess) return 1;
    stale += counter != pass ? 1 : 0;
  }
  std::printf("%d stale\n", stale);
}
