// Unchanged <<<>>> code, on the tape.

#include <capgraph/capgraph.hpp>

__global__ void add(int* sum, int value) { *sum += value; }

int main() {
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess) return 77;
  capgraph::HostValue<int> sum;
  capgraph::CapturedRegion region;
  for (int i = 1; i <= 5; ++i) {
    region.run(cudaStreamPerThread,
               [&](cudaStream_t stream) { add<<<1, 1, 0, stream>>>(sum.get(), i); });
  }
  cudaStreamSynchronize(cudaStreamPerThread);
  return sum.value() == 15 && region.stats().taped_runs == 4 ? 0 : 1;
}
