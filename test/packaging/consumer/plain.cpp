// A user with no CUDA compiler. The only kernel is the library's own.

#include <capgraph/capgraph.hpp>

static_assert(CAPGRAPH_VERSION >= 100);

int main() {
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess) return 77;
  capgraph::DeviceValue<int> value;
  capgraph::HostValue<int> result;
  capgraph::CapturedRegion region;
  for (int i = 1; i <= 5; ++i) {
    value.set(cudaStreamPerThread, i);
    region.run(cudaStreamPerThread, capgraph::key(),
               [&](cudaStream_t stream) { result.fetch(stream, value.get()); });
  }
  cudaStreamSynchronize(cudaStreamPerThread);
  if (result.value() != 5 || region.stats().replays != 3) return 1;

  // The library must see this program's last error, or it would record.
  cudaSetDevice(-1);
  region.run(cudaStreamPerThread, [] {});
  return region.stats().eager_runs == 2 ? 0 : 1;
}
