#pragma once

#include <cuda_runtime.h>

// Each folds a value into a cell, so the result shows what ran, how often, and in which order.
// The stand-in for CUDA has its own definitions of these.
namespace test {

constexpr unsigned fold(unsigned cell, unsigned value) { return (cell * 31) + value; }

/// Folds in `value`, plus 1000 for each further block and 100000 for each further block a cluster.
__global__ void mix_kernel(unsigned* cell, unsigned value);

/// Folds in `a * b`.
__global__ void product_kernel(unsigned* cell, unsigned a, unsigned b);

/// Folds in `*source`.
__global__ void absorb_kernel(unsigned* cell, const unsigned* source);

/// Folds in the number of clusters across the grid, as the register `%nclusterid.x` has it.
__global__ void count_kernel(unsigned* cell);

// Plain, unchecked launches.
void mix(cudaStream_t stream, unsigned* cell, unsigned value, unsigned blocks = 1,
         unsigned threads = 1);
void product(cudaStream_t stream, unsigned* cell, unsigned a, unsigned b);
void absorb(cudaStream_t stream, unsigned* cell, const unsigned* source);
void count(cudaStream_t stream, unsigned* cell, unsigned blocks);

/// A launch that the tape never sees, even with `capgraph::intercept`.
void foreign_mix(cudaStream_t stream, unsigned* cell, unsigned value);

[[nodiscard]] bool has_clusters();

}  // namespace test
