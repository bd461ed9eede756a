// Built with --default-stream per-thread.

#include "support/gpu_kernels.hpp"

#include <capgraph/capgraph.hpp>

// Here, because a launch takes the mode of the file that defines its kernel.
static __global__ void fold_kernel(unsigned* cell, unsigned value) { *cell = (*cell * 31) + value; }

bool test::record_on_stream_zero(unsigned* cell, unsigned value) {
  static capgraph::CapturedRegion region;
  const capgraph::Stats before = region.stats();
  region.run(nullptr, [&] {
    cudaMemsetAsync(cell + 1, 0, 4, nullptr);
    cudaMemcpyAsync(cell + 1, cell, 4, cudaMemcpyDefault, nullptr);
    fold_kernel<<<1, 1>>>(cell, value);
  });
  cudaStreamSynchronize(nullptr);
  const capgraph::Stats after = region.stats();
  return after.launches > before.launches && (value != 0 || after.taped_runs > before.taped_runs);
}
