// Names nothing of the layer's, so that --as-needed would drop it.

#include <capgraph/capgraph.hpp>

int main() {
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess) return 77;
  capgraph::DeviceValue<int> value;
  capgraph::HostValue<int> result;
  capgraph::CapturedRegion region;
  for (int call = 0; call < 3; ++call) {
    region.run(nullptr, [&] {
      for (int i = 1; i <= 5; ++i) value.set(nullptr, call * i);
      result.fetch(nullptr, value.get());
      cudaDeviceSynchronize();
    });
  }
  return result.value() == 10 && region.stats().launches_in_graphs > 0 ? 0 : 1;
}
