// Loops that know nothing of capgraph. Prints each one's name, its microseconds and its result.

#include <cublas_v2.h>
#include <cuda_runtime.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <utility>

namespace {

using Clock = std::chrono::steady_clock;
constexpr int size = 4096;

void check(int status) {
  if (status == 0) return;
  std::fprintf(stderr, "status %d\n", status);
  std::exit(1);  // NOLINT(concurrency-mt-unsafe)
}

__global__ void smooth(float* out, const float* in, float source) {
  const unsigned i = (blockIdx.x * blockDim.x) + threadIdx.x;
  out[i] = (0.4F * (in[(i + 1) % size] + in[(i + size - 1) % size])) + source;
}

__global__ void dawdle(float* out, long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
  *out += 1;
}

__global__ void announce(volatile int* flag, int value) { *flag = value; }

struct Field {
  float* now = nullptr;
  float* next = nullptr;

  void step(float source) {
    smooth<<<size / 256, 256>>>(next, now, source);
    check(cudaGetLastError());
    std::swap(now, next);
  }
};

template <class Loop>
void time(const char* name, const Field& field, Loop loop) {
  check(cudaDeviceSynchronize());
  const Clock::time_point start = Clock::now();
  loop();
  check(cudaDeviceSynchronize());
  const std::chrono::duration<double, std::micro> spent = Clock::now() - start;
  float first = 0;
  check(cudaMemcpy(&first, field.now, sizeof first, cudaMemcpyDeviceToHost));
  std::printf("%s %f %a\n", name, spent.count(), static_cast<double>(first));
}

void solve(Field& field) {
  cublasHandle_t blas = nullptr;
  float norm = 0;
  check(cublasCreate(&blas));
  check(cublasSdot(blas, size, field.now, 1, field.now, 1, &norm));
  time("solver", field, [&] {
    for (int pass = 0; pass < 2000; ++pass) {
      for (int i = 0; i < 11; ++i) field.step(i == 0 ? 1 / (1 + norm) : 1);
      check(cublasSdot(blas, size, field.now, 1, field.now, 1, &norm));
    }
  });
}

void sleep_between_groups(const Field& field) {
  int kilohertz = 0;
  check(cudaDeviceGetAttribute(&kilohertz, cudaDevAttrClockRate, 0));
  dawdle<<<1, 1>>>(field.now, 0);
  time("sleeping", field, [&] {
    for (int group = 0; group < 100; ++group) {
      for (int i = 0; i < 10; ++i) dawdle<<<1, 1>>>(field.now, kilohertz / 10);
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      check(cudaDeviceSynchronize());
    }
  });
}

void spin_on_pinned_memory(Field& field) {
  int* flag = nullptr;
  check(cudaMallocHost(&flag, sizeof *flag));
  announce<<<1, 1>>>(flag, 0);
  time("spinning", field, [&] {
    for (int pass = 1; pass <= 5000; ++pass) {
      for (int i = 0; i < 3; ++i) field.step(2);
      announce<<<1, 1>>>(flag, pass);
      while (*static_cast<volatile int*>(flag) != pass) {
      }
    }
  });
}

}  // namespace

/// With an argument, it only starts CUDA and runs one kernel.
int main(int argc, char** /*argv*/) {
  Field field;
  check(cudaMalloc(&field.now, size * sizeof(float)));
  check(cudaMalloc(&field.next, size * sizeof(float)));
  check(cudaMemset(field.now, 0, size * sizeof(float)));
  field.step(1);
  check(cudaDeviceSynchronize());
  if (argc > 1) {
    const std::chrono::duration<double, std::micro> now = Clock::now().time_since_epoch();
    std::printf("started %f 0\n", now.count());
    return 0;
  }
  time("swapping", field, [&] {
    for (int pass = 0; pass < 50'000; ++pass) field.step(1);
  });
  solve(field);
  sleep_between_groups(field);
  spin_on_pinned_memory(field);
}
