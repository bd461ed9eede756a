// Builds a diamond by hand, captures the same work, shows that the two agree, and prints a drawing.

#include "support.hpp"

#include <capgraph/capgraph.hpp>

namespace {

constexpr int size = 64;
constexpr std::size_t bytes = size * sizeof(int);

__global__ void ramp(int* x, int slope) { x[threadIdx.x] += slope * static_cast<int>(threadIdx.x); }
__global__ void multiply(int* x, const int* y) { x[threadIdx.x] *= y[threadIdx.x]; }

void build_both_ways() {
  using capgraph::KernelParams;
  const example::Stream stream;
  const example::Array<int> data(2 * std::size_t{size});
  int* const x = data;
  int* const y = data + size;

  capgraph::Graph built = capgraph::Graph::create();
  const capgraph::Node clear = built.add(capgraph::MemsetParams{x, 0, 2 * bytes});
  const capgraph::Node left = built.add(KernelParams({1, size}, ramp, x, 2), clear);
  const capgraph::Node right = built.add(KernelParams({1, size}, ramp, y, 3), clear);
  built.add(KernelParams({1, size}, multiply, x, y), {left, right});

  const capgraph::Graph captured = capgraph::capture(stream, [&] {
    capgraph::memset_async(stream, x, 0, 2 * bytes);
    capgraph::parallel(
        stream, [&](cudaStream_t s) { ramp<<<1, size, 0, s>>>(x, 2); },
        [&](cudaStream_t s) { ramp<<<1, size, 0, s>>>(y, 3); });
    multiply<<<1, size, 0, stream>>>(x, y);
  });
  example::expect(built.to_dot() == captured.to_dot(), "the same nodes and edges");

  capgraph::GraphExec exec = built.instantiate();
  exec.launch(stream);
  const std::vector<int> by_hand = data.to_host();
  data.clear();
  captured.instantiate().launch(stream);
  example::expect(data.to_host() == by_hand && by_hand[5] == 150, "the same results");

  exec.patch(right, KernelParams({1, size}, ramp, y, 4));
  exec.launch(stream);
  example::expect(data.to_host()[5] == 200, "the patched slope");
  std::fputs(built.to_dot().c_str(), stdout);
}

}  // namespace

int main() { return example::run(build_both_ways); }
