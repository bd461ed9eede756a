// A program with dynamic parallelism, whose kernels launch kernels. It exits with 0 if every way of
// running them gives eager's result, and the layer sent none of them in a graph.

#include <capgraph/capgraph.hpp>

#include <cstdio>

namespace {

[[maybe_unused]] __global__ void child(unsigned* cell, unsigned value) {
  for (const long long start = clock64(); clock64() - start < 60'000;) {
  }
  *cell = (*cell * 3) + value;
}

__global__ void parent([[maybe_unused]] unsigned* cell, [[maybe_unused]] unsigned value) {
#if defined(__CUDACC_RDC__)
  child<<<1, 1, 0, cudaStreamFireAndForget>>>(cell, value);
#endif
}

enum class Way { deferred, recorded, taped, keyed };

/// @param copies whether the body ends in a copy, rather than in a kernel.
bool equals_eager(Way way, bool copies, cudaStream_t stream, unsigned* cell) {
  capgraph::Options options;
  options.defer = way == Way::deferred;
  options.self_timing = false;
  capgraph::CapturedRegion region(options);
  const auto body = [&] {
    for (unsigned value = 1; value <= 3; ++value) {
      if (way == Way::taped) {
        capgraph::launch(stream, {1, 1}, parent, cell, value);
      } else {
        parent<<<1, 1, 0, stream>>>(cell, value);
      }
    }
    if (copies) capgraph::memcpy_async(stream, cell + 1, cell, sizeof *cell);
  };
  int wrong = 0;
  for (int call = 0; call < 8; ++call) {
    unsigned seen = 0;
    cudaMemsetAsync(cell, 0, 2 * sizeof *cell, stream);
    way == Way::keyed ? region.run(stream, capgraph::key(), body) : region.run(stream, body);
    cudaMemcpyAsync(&seen, cell + (copies ? 1 : 0), sizeof seen, cudaMemcpyDeviceToHost, stream);
    wrong += cudaDeviceSynchronize() != cudaSuccess || seen != 18 ? 1 : 0;
  }
  const bool used_graphs = region.stats().launches > 0;
  std::printf("way %d: %d wrong, graphs: %d\n", static_cast<int>(way), wrong, used_graphs ? 1 : 0);
  return wrong == 0 && region.stats().instantiations <= 1 && used_graphs == (way != Way::deferred);
}

}  // namespace

int main() {
  cudaStream_t stream = nullptr;
  unsigned* cell = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  cudaMalloc(&cell, 2 * sizeof *cell);
  bool right = true;
  for (const Way way : {Way::deferred, Way::recorded, Way::taped, Way::keyed}) {
    for (const bool copies : {false, true}) {
      right = equals_eager(way, copies, stream, cell) && right;
    }
  }
  return right ? 0 : 1;
}
