#pragma once

#include <cuda_runtime.h>

#include <memory>

// Kernels for the tests that need a real GPU.
namespace test {

/// Waits for about this many microseconds.
__global__ void spin_kernel(unsigned microseconds);

/// Waits until the host sets `*open`, in pinned memory; for five seconds at most.
__global__ void gate_kernel(const volatile unsigned* open);

/// Only a cooperative launch may ask: any other sees what an earlier one left behind.
constexpr unsigned ask_grid = 1U << 30U;

/// Folds in `value`, the cluster's size, the size of dynamic shared memory, and, if `value` has
/// `ask_grid`, whether the grid can synchronise.
__global__ void launch_probe_kernel(unsigned* cell, unsigned value);

/// The same, compiled for clusters of two blocks.
__global__ void pair_probe_kernel(unsigned* cell, unsigned value);

/// Reads the cell, dawdles, and folds in `value`: wrong unless it waits for the kernel before it.
__global__ void programmatic_kernel(unsigned* cell, unsigned value);

__global__ void add_kernel(int* target, int amount);
__global__ void set_condition_kernel(cudaGraphConditionalHandle condition, const int* value);

/// Has seven bytes of padding after `tag`.
struct Padded {
  char tag;
  unsigned* cell;
  unsigned value;
};
__global__ void padded_kernel(Padded arguments);

struct Bulky {
  unsigned words[1000];  // NOLINT(modernize-avoid-c-arrays): device code indexes it.
};

/// Folds in the last word.
__global__ void bulky_kernel(unsigned* cell, Bulky bulky);

/// Holds a stream up, so that a test can queue work behind it.
class Gate {
 public:
  explicit Gate(cudaStream_t stream);
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate();
  void open() { *flag_ = 1; }

 private:
  volatile unsigned* flag_ = nullptr;
};

/// A new non-blocking stream.
std::shared_ptr<CUstream_st> stream_with_priority(int priority);

/// PTX for `store(unsigned* cell, unsigned value)`, which stores `value + constant`.
const char* store_ptx(int constant);

/// In a file built with `--default-stream per-thread`, and on stream 0.
bool record_on_stream_zero(unsigned* cell, unsigned value);

}  // namespace test
