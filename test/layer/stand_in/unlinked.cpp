// A program that isn't linked with the layer. Its argument says what it does: "plain" uses no
// region, "late" opens the layer itself, and "exit" and "abort" end it so. "waits" waits after each
// launch, and "pinned" does so with pinned memory.

#include "stand_in/stand_in.hpp"
#include "support/kernels.hpp"

#include <capgraph/capgraph.hpp>

#include <cuda.h>
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

namespace {

unsigned* cell = nullptr;
unsigned expected = 0;

void launch(unsigned count) {
  for (unsigned i = 0; i < count; ++i) {
    test::mix(nullptr, cell, i);
    expected = test::fold(expected, i);
  }
}

void check_result() {
  unsigned seen = 0;
  cudaMemcpy(&seen, cell, sizeof seen, cudaMemcpyDeviceToHost);
  if (seen != expected) std::puts("wrong");
}

}  // namespace

int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "";
  if (mode == "late" && dlopen(argv[2], RTLD_NOW | RTLD_GLOBAL) == nullptr) return 1;
  if (reinterpret_cast<decltype(&cuInit)>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuInit"))(0) !=
      CUDA_SUCCESS) {
    return 1;
  }
  // Registered first, so it runs after the layer's.
  if (mode == "exit") {
    std::atexit([] { std::printf("%zu launches arrived\n", stand_in::kernels_launched()); });
  }
  cudaMalloc(&cell, sizeof *cell);
  cudaMemcpy(cell, &expected, sizeof expected, cudaMemcpyHostToDevice);

  if (mode == "exit") {
    std::thread([] {
      launch(5);
      std::thread([] {
        cudaStream_t own = nullptr;
        cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking);
        for (int i = 0; i < 3; ++i) test::mix(own, cell, 1);
        std::exit(7);
      }).join();
    }).join();
  }
  static void* pinned = nullptr;
  if (mode == "pinned") cudaHostAlloc(&pinned, 4, cudaHostAllocDefault);
  capgraph::CapturedRegion region;
  if (mode == "waits" || mode == "pinned") {
    for (int call = 0; call < 10; ++call) {
      launch(2);
      check_result();
    }
    for (int call = 0; call < 99; ++call) {
      launch(1);
      cudaDeviceSynchronize();
    }
    check_result();
    return 0;
  }
  for (int call = 0; call < 10; ++call) {
    mode == "plain" ? launch(10) : region.run(nullptr, [] { launch(10); });
    check_result();
  }
  if (mode == "abort") std::abort();
  std::printf("%d calls deferred\n", static_cast<int>(region.stats().deferred_calls));
}
