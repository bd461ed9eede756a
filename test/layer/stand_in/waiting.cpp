// A program that knows nothing of capgraph, and whose argument says how it waits. It prints
// "NAME LINE" for each line that a report should name.

#include "stand_in/stand_in.hpp"
#include "support/kernels.hpp"

#include <thrust/small_reduce.hpp>

#include <cuda.h>
#include <dlfcn.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <thread>

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int cublasSdot_v2(const unsigned* values, unsigned* result);
int cuptiActivityEnable(int kind);
int cuptiActivityDisable(int kind);
int cuptiFinalize();
}
// NOLINTEND(readability-identifier-naming)

#define NAMED(name, call) ((call), note_line(name, __LINE__))

namespace {

unsigned* cell = nullptr;
std::array<unsigned, 512> host{};
std::map<std::string, int> lines;

[[gnu::noinline]] void note_line(const char* name, int line) { lines[name] = line; }

void launch(int count, cudaStream_t stream = nullptr) {
  for (int i = 0; i < count; ++i) test::mix(stream, cell, 1);
}

[[gnu::noinline]] void read_result(std::size_t bytes) {
  NAMED("helper", cudaMemcpy(host.data(), cell, bytes, cudaMemcpyDeviceToHost));
}

[[gnu::noinline]] void copy_both_ways() {
  for (int pass = 0; pass < 50; ++pass) {
    launch(2);
    NAMED("upload", cudaMemcpy(cell, host.data(), 2048, cudaMemcpyDefault));
    launch(2);
    NAMED("first caller", read_result(4));
    launch(2);
    NAMED("second caller", read_result(16));
  }
}

void use_libraries() {
  static std::function<void()> through_function;
  through_function = [] { NAMED("lambda", cudaDeviceSynchronize()); };
  void* driver_wait = nullptr;
  cuGetProcAddress("cuStreamSynchronize", &driver_wait, 12040, 0, nullptr);
  for (int pass = 0; pass < 50; ++pass) {
    launch(2);
    NAMED("dot", cublasSdot_v2(cell, host.data()));
    launch(2);
    NAMED("reduce", thrust::reduce(cell));
    launch(2);
    through_function();
    launch(2);
    NAMED("driver", reinterpret_cast<decltype(&cuStreamSynchronize)>(driver_wait)(nullptr));
  }
}

void wait_often(int passes, bool reads) {
  for (int pass = 0; pass < passes; ++pass) {
    launch(1);
    NAMED("wait", cudaDeviceSynchronize());
    if (reads) read_result(4);
  }
}

void alternate_streams() {
  cudaStream_t other = nullptr;
  cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
  for (int pass = 0; pass < 50; ++pass) {
    launch(2);
    launch(2, other);
  }
  cudaDeviceSynchronize();
}

/// Each bit of `path` chooses one of two calls, so every value gives another stack.
[[gnu::noinline]] void descend(unsigned path, int depth) {  // NOLINT(misc-no-recursion)
  if (depth == 0) {
    NAMED("deep", cudaDeviceSynchronize());
  } else if (path % 2 == 0) {
    NAMED("even", descend(path / 2, depth - 1));
  } else {
    NAMED("odd", descend(path / 2, depth - 1));
  }
}

/// It stops at the first launch that is held.
void show_held(const char* when) {
  bool is_held = false;
  for (int i = 0; i < 100 && !is_held; ++i) {
    const std::size_t before = stand_in::kernels_launched();
    launch(1);
    is_held = stand_in::kernels_launched() == before;
  }
  std::printf("%s: %s\n", when, is_held ? "held" : "plain");
}

void profile() {
  constexpr int copies = 1;
  constexpr int kernels = 3;
  constexpr int concurrent_kernels = 10;
  const auto enable_context = reinterpret_cast<int (*)(const void*, int)>(
      dlsym(dlopen("libcupti.so", RTLD_NOW), "cuptiActivityEnableContext"));
  cuptiActivityEnable(copies);
  show_held("copies");
  const std::size_t before = stand_in::kernels_launched();
  cuptiActivityEnable(concurrent_kernels);
  std::printf("%s\n", stand_in::kernels_launched() > before ? "sent" : "kept");
  show_held("kernels");
  cuptiActivityDisable(kernels);
  show_held("still");
  cuptiActivityDisable(concurrent_kernels);
  show_held("stopped");
  std::printf("status %d\n", enable_context(&cell, kernels));
  show_held("refused");
  enable_context(nullptr, kernels);
  show_held("looked up");
  cuptiFinalize();
  show_held("finalized");
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::string mode = argv[1];
  cudaMalloc(reinterpret_cast<void**>(&cell), sizeof host);
  cudaMemcpy(cell, host.data(), sizeof host, cudaMemcpyHostToDevice);
  static void* pinned = nullptr;
  if (mode == "pinned") cudaHostAlloc(&pinned, 4, cudaHostAllocDefault);
  if (mode == "copies") copy_both_ways();
  if (mode == "libraries") use_libraries();
  if (mode == "waits" || mode == "pinned" || mode == "reads") wait_often(2000, mode == "reads");
  if (mode == "long") wait_often(51'000, false);
  if (mode == "streams") alternate_streams();
  if (mode == "profile") profile();
  if (mode == "thread") {
    launch(1);
    std::thread([] { read_result(8); }).join();
  }
  if (mode == "stacks") {
    launch(1);
    for (unsigned path = 0; path < 4096; ++path) descend(path, 12);
    wait_often(2000, false);
  }
  for (const auto& [name, line] : lines) std::printf("%s %d\n", name.c_str(), line);
}
