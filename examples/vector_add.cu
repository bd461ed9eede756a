// Uploads and two vector adds in one graph, launched after the host arrays are gone.

#include "support.hpp"

#include <capgraph/capgraph.hpp>

#include <numeric>

namespace {

constexpr int size = 256;

__global__ void add(float* sum, const float* a, const float* b) {
  sum[threadIdx.x] = a[threadIdx.x] + b[threadIdx.x];
}

void add_twice() {
  const example::Stream stream;
  const example::Array<float> a(size);
  const example::Array<float> b(size);
  const example::Array<float> sum(size);

  const capgraph::Graph graph = capgraph::capture(stream, [&] {
    std::vector<float> ramp(size);
    std::iota(ramp.begin(), ramp.end(), 0.0F);
    const std::vector<float> tens(size, 10.0F);
    // A cudaMemcpyAsync here would read the vectors at launch. upload copies them now.
    capgraph::upload(stream, a, ramp.data(), size * sizeof(float));
    capgraph::upload(stream, b, tens.data(), size * sizeof(float));
    capgraph::launch(stream, {1, size}, add, sum, a, b);
    capgraph::launch(stream, {1, size}, add, sum, sum, a);
  });
  graph.instantiate().launch(stream);

  const std::vector<float> result = sum.to_host();
  for (int i = 0; i < size; ++i) {
    example::expect(result[i] == static_cast<float>((2 * i) + 10), "2i + 10");
  }
  std::printf("%zu nodes; the last sum is %g\n", graph.node_count(), result.back());
}

}  // namespace

int main() { return example::run(add_twice); }
