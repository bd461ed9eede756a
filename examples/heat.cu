// Heat spreading over a plate, until its centre is warm. This is ordinary CUDA that knows nothing
// of capgraph: run it alone, and then under capgraph-run.
// usage: heat [STEPS_BETWEEN_CHECKS]

#include <cuda_runtime.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

#define CHECK(call)                                                        \
  do {                                                                     \
    if (const cudaError_t status = (call)) {                               \
      std::fprintf(stderr, "%s: %s\n", #call, cudaGetErrorString(status)); \
      std::exit(1);                                                        \
    }                                                                      \
  } while (false)

constexpr int side = 256;
constexpr int middle = (side + 1) * side / 2;
constexpr long most_steps = 200'000;
constexpr std::size_t bytes = sizeof(float) * side * side;

// Each inner point becomes the mean of its four neighbours.
__global__ void relax(float* next, const float* now) {
  const unsigned x = threadIdx.x + 1;
  const unsigned i = ((blockIdx.x + 1) * side) + x;
  next[i] = (now[i - 1] + now[i + 1] + now[i - side] + now[i + side]) / 4;
}

int main(int argc, char** argv) {
  const long steps_between_checks = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 200;
  if (steps_between_checks < 1) {
    std::fprintf(stderr, "usage: heat [STEPS_BETWEEN_CHECKS]\n");
    return 2;
  }
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess) {
    std::fprintf(stderr, "no GPU\n");
    return 77;
  }
  std::vector<float> plate(side * side, 0.0F);
  for (int x = 0; x < side; ++x) plate[x] = 100;  // One edge is hot.
  float* now = nullptr;
  float* next = nullptr;
  CHECK(cudaMalloc(&now, bytes));
  CHECK(cudaMalloc(&next, bytes));
  CHECK(cudaMemcpy(now, plate.data(), bytes, cudaMemcpyHostToDevice));
  CHECK(cudaMemcpy(next, plate.data(), bytes, cudaMemcpyHostToDevice));

  const auto start = std::chrono::steady_clock::now();
  float centre = 0;
  long steps = 0;
  while (centre < 24 && steps < most_steps) {
    for (long i = 0; i < steps_between_checks; ++i, ++steps) {
      relax<<<side - 2, side - 2>>>(next, now);
      CHECK(cudaGetLastError());
      std::swap(next, now);
    }
    CHECK(cudaMemcpy(&centre, now + middle, sizeof centre, cudaMemcpyDeviceToHost));
  }
  const std::chrono::duration<double, std::milli> spent = std::chrono::steady_clock::now() - start;

  std::printf("%.4f degrees at the centre after %ld steps\n", centre, steps);
  std::printf("The loop took %.0f ms.\n", spent.count());
  // By symmetry, the centre tends to a quarter of the hot edge's temperature.
  return centre >= 24 && centre < 25 ? 0 : 1;
}
