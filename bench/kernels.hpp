#pragma once

#include <cuda_runtime.h>

namespace bench {

/// A kernel argument of 32 kB.
struct Table {
  unsigned entries[8000];  // NOLINT(modernize-avoid-c-arrays): device code indexes it.
};

constexpr unsigned blocks = 4;
constexpr unsigned threads = 256;
constexpr unsigned words = blocks * threads;

/// The small kernel. Its result depends on the order of launches.
__global__ void step_kernel(unsigned* data, unsigned value, unsigned size);
__global__ void programmatic_step_kernel(unsigned* data, unsigned value, unsigned size);
__global__ void count_down_kernel(int* left);

/// Launches one of four different small kernels, with `<<<>>>`.
void varied_step(cudaStream_t stream, unsigned* data, unsigned value, unsigned which);

/// Launches a step that takes this long, with `<<<>>>`.
void slow_step(cudaStream_t stream, unsigned* data, unsigned value, unsigned microseconds);

/// Kernels of one chain. The first `changing` take the iteration's number into their argument,
/// and the first `resized` have a spare block in every other iteration.
struct Chain {
  cudaStream_t stream;
  unsigned* data;
  unsigned length;
  unsigned changing = 1;
  unsigned resized = 0;

  [[nodiscard]] unsigned argument(unsigned index, unsigned iteration) const {
    return index + 1 + (index < changing ? iteration : 0);
  }
  [[nodiscard]] unsigned grid(unsigned index, unsigned iteration) const {
    return blocks + (index < resized ? iteration % 2 : 0);
  }

  void plain(unsigned iteration) const;        ///< `<<<>>>`, as without the shim.
  void intercepted(unsigned iteration) const;  ///< `<<<>>>`, through it.
  void launch(unsigned iteration) const;       ///< `capgraph::launch`.
};

}  // namespace bench
