// Loops that exchange small values with the GPU on every pass, and know nothing of capgraph. Prints
// each one's name, its microseconds for a pass, its result, and its passes.
//
// usage: round_trips [NAME | LINE]...
//
// A number is a line of this file whose call is then left out, to see what removing it saves.

#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <thrust/execution_policy.h>
#include <thrust/reduce.h>
#include <thrust/transform.h>

#include <algorithm>
#include <bitset>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;
using Pass = std::function<double(int)>;  ///< Returns what it has read.

constexpr int size = 1024;
constexpr std::size_t halo_bytes = 31'000;

void check(int status) {
  if (status == 0) return;
  std::fprintf(stderr, "status %d\n", status);
  std::_Exit(1);
}

std::bitset<1024> removed_lines;

#define REMOVABLE(call) (removed_lines[__LINE__] ? void() : void(call))

__global__ void advance(float* values, const float* step) {
  const unsigned i = (blockIdx.x * blockDim.x) + threadIdx.x;
  values[i] = (0.999F * values[i]) + *step;
}

__global__ void advance_slowly(float* values) {
  float& value = values[(blockIdx.x * blockDim.x) + threadIdx.x];
  float next = value;
  for (int i = 0; i < 8000; ++i) next = (0.999F * next) + 1;
  value = next;
}

__global__ void flag_if_large(const float* values, int* flag) {
  if (values[(blockIdx.x * blockDim.x) + threadIdx.x] > 500) *flag = 1;
}

__constant__ float constant_step;

__global__ void advance_by_constant(float* values) {
  values[(blockIdx.x * blockDim.x) + threadIdx.x] += constant_step;
}

struct Halve {
  __device__ float operator()(float value) const { return value / 2; }
};

template <class T>
T* allocate(std::size_t count) {
  T* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(T)));
  check(cudaMemset(memory, 0, count * sizeof(T)));
  return memory;
}

template <class T>
T read(const T* from) {
  T value{};
  REMOVABLE(check(cudaMemcpy(&value, from, sizeof value, cudaMemcpyDeviceToHost)));
  return value;
}

template <class T>
void write(T* to, T value) {
  REMOVABLE(check(cudaMemcpy(to, &value, sizeof value, cudaMemcpyHostToDevice)));
}

struct Field {
  float* values = allocate<float>(size);
  float* step = allocate<float>(1);

  Field() { write(step, 1.0F); }

  void run(int kernels, const float* by = nullptr) const {
    for (int i = 0; i < kernels; ++i) {
      advance<<<size / 256, 256>>>(values, by != nullptr ? by : step);
      check(cudaGetLastError());
    }
  }
};

Pass read_back(const Field& field, std::size_t bytes) {
  return
      [&field, from = allocate<float>(bytes / 4), to = std::vector<float>(bytes / 4)](int) mutable {
        field.run(3);
        advance<<<1, 1>>>(from, field.values);
        REMOVABLE(check(cudaMemcpy(to.data(), from, to.size() * 4, cudaMemcpyDeviceToHost)));
        return to[0];
      };
}

Pass read_after_long_kernels(const Field& field) {
  return [&field](int) {
    for (int i = 0; i < 4; ++i) advance_slowly<<<size / 256, 256>>>(field.values);
    return read(field.values);
  };
}

Pass wait_and_read(const Field& field) {
  return [&field](int) {
    field.run(4);
    REMOVABLE(check(cudaDeviceSynchronize()));
    const float first = read(field.values);
    return first + read(field.values + 500);
  };
}

Pass reset_flag(const Field& field) {
  return [&field, flag = allocate<int>(1)](int) {
    write(flag, 0);
    field.run(2);
    flag_if_large<<<size / 256, 256>>>(field.values, flag);
    return read(flag);
  };
}

Pass write_symbol(const Field& field) {
  return [&field](int pass) {
    const auto step = static_cast<float>(pass % 7);
    check(cudaMemcpyToSymbol(constant_step, &step, sizeof step));
    advance_by_constant<<<size / 256, 256>>>(field.values);
    field.run(3);
    return read(field.values);
  };
}

Pass clear_between(const Field& field) {
  return [&field, sums = allocate<float>(64)](int) {
    for (int i = 0; i < 2; ++i) {
      check(cudaMemset(sums, 0, 64 * sizeof(float)));
      field.run(1);
      advance<<<1, 64>>>(sums, field.values);
    }
    return read(sums);
  };
}

Pass dot_products(const Field& field) {
  cublasHandle_t blas = nullptr;
  check(cublasCreate(&blas));
  return [&field, blas](int) {
    double sum = 0;
    for (int i = 0; i < 2; ++i) {
      float dot = 0;
      field.run(2);
      REMOVABLE(check(cublasSdot(blas, size, field.values, 1, field.values, 1, &dot)));
      sum += dot;
    }
    return sum;
  };
}

Pass thrust_calls(const Field& field) {
  return [&field, halves = allocate<float>(size)](int) {
    field.run(2);
    float* const values = field.values;
    float sum = 0;
    REMOVABLE(thrust::transform(thrust::device, values, values + size, halves, Halve()));
    REMOVABLE(sum = thrust::reduce(thrust::device, halves, halves + size));
    return sum;
  };
}

Pass wait_after_each(const Field& field) {
  return [&field](int) {
    for (int i = 0; i < 10; ++i) {
      field.run(1);
      REMOVABLE(check(cudaDeviceSynchronize()));
    }
    return read(field.values);
  };
}

Pass upload_first(const Field& field) {
  return [&field, more = allocate<float>(64)](int pass) {
    write(field.step, static_cast<float>(pass % 7));
    write(more, 1.0F);
    check(cudaMemset(more + 32, 0, 32 * sizeof(float)));
    field.run(4);
    return 0;
  };
}

Pass halos(const Field& field) {
  constexpr std::size_t floats = halo_bytes / sizeof(float);
  return [&field, to = allocate<float>(16 * floats),
          from = std::vector<float>(floats)](int pass) mutable {
    for (std::size_t halo = 0; halo < 16; ++halo) {
      from.back() = static_cast<float>((static_cast<std::size_t>(pass) + halo) % 5);
      check(cudaMemcpyAsync(to + (halo * floats), from.data(), halo_bytes, cudaMemcpyHostToDevice));
      field.run(5, to + (halo * floats) + floats - 1);
    }
    return read(field.values);
  };
}

Pass read_beside_host_work(const Field& field) {
  return [&field](int) {
    field.run(10);
    for (const auto end = Clock::now() + std::chrono::microseconds(30); Clock::now() < end;) {
    }
    return read(field.values);
  };
}

Pass upload_for_other_stream(const Field& field) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return [&field, stream](int pass) {
    write(field.step, static_cast<float>(pass % 7));
    check(cudaStreamSynchronize(nullptr));
    for (int i = 0; i < 4; ++i) advance<<<size / 256, 256, 0, stream>>>(field.values, field.step);
    check(cudaStreamSynchronize(stream));
    return 0;
  };
}

Pass time_each(const Field& field) {
  return [&field](int) {
    field.run(4);
    check(cudaDeviceSynchronize());
    return Clock::now() == Clock::time_point() ? 1 : 0;
  };
}

Pass pinned_transfer(const Field& field, bool upload) {
  float* pinned = nullptr;
  check(cudaMallocHost(&pinned, sizeof *pinned));
  *pinned = 2;
  return [&field, pinned, upload](int) {
    if (upload) check(cudaMemcpyAsync(field.step, pinned, 4, cudaMemcpyHostToDevice));
    field.run(4);
    if (!upload) REMOVABLE(check(cudaMemcpyAsync(pinned, field.values, 4, cudaMemcpyDeviceToHost)));
    REMOVABLE(check(cudaStreamSynchronize(nullptr)));
    return *pinned;
  };
}

struct Loop {
  const char* name;
  int passes;
  std::function<Pass(const Field&)> make;
};

/// The first passes load kernels and libraries, and aren't timed.
void time(const Loop& loop) {
  const Field field;
  const Pass pass = loop.make(field);
  double result = pass(0) + pass(1);
  check(cudaDeviceSynchronize());
  const Clock::time_point start = Clock::now();
  for (int i = 0; i < loop.passes; ++i) result += pass(i);
  check(cudaDeviceSynchronize());
  const std::chrono::duration<double, std::micro> spent = Clock::now() - start;
  std::printf("%s %f %a %d\n", loop.name, spent.count() / loop.passes, result + read(field.values),
              loop.passes);
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> names(argv + 1, argv + argc);
  for (const std::string& name : names) removed_lines.set(std::strtoul(name.c_str(), nullptr, 10));
  const auto reading = [](std::size_t bytes) {
    return [bytes](const Field& field) { return read_back(field, bytes); };
  };
  // Pinned memory ends the skipping of waits, so those loops come last.
  const std::vector<Loop> loops = {
      {"read", 5000, reading(4)},
      {"read-1k", 4000, reading(1024)},
      {"read-4k", 4000, reading(4096)},
      {"read-64k", 2000, reading(65536)},
      {"long-kernels", 1000, read_after_long_kernels},
      {"wait-read", 3000, wait_and_read},
      {"flag", 4000, reset_flag},
      {"symbol", 3000, write_symbol},
      {"clear", 3000, clear_between},
      {"thrust", 2000, thrust_calls},
      {"wait-each", 1000, wait_after_each},
      {"uploads", 3000, upload_first},
      {"halos", 300, halos},
      {"host-work", 1500, read_beside_host_work},
      {"other-stream", 3000, upload_for_other_stream},
      {"timed", 4000, time_each},
      {"dots", 2000, dot_products},
      {"to-pinned", 5000, [](const Field& field) { return pinned_transfer(field, false); }},
      {"from-pinned", 4000, [](const Field& field) { return pinned_transfer(field, true); }}};
  for (const Loop& loop : loops) {
    if (names.empty() || std::count(names.begin(), names.end(), loop.name) > 0) time(loop);
  }
}
