// What the graph API's checks cost, when a long chain is built node by node.

#include "kernels.hpp"
#include "workload.hpp"

namespace bench {
namespace {

double build_raw(unsigned count, unsigned* data) {
  cudaGraph_t graph = nullptr;
  example::check(cudaGraphCreate(&graph, 0));
  const double spent = microseconds([&] {
    cudaGraphNode_t last = nullptr;
    unsigned size = words;
    for (unsigned i = 0; i < count; ++i) {
      std::array<void*, 3> arguments = {static_cast<void*>(&data), &i, &size};
      const cudaKernelNodeParams params{
          reinterpret_cast<void*>(step_kernel), blocks, threads, 0, arguments.data(), nullptr};
      cudaGraphNode_t before = last;
      example::check(cudaGraphAddKernelNode(&last, graph, &before, i > 0 ? 1 : 0, &params));
    }
  });
  example::check(cudaGraphDestroy(graph));
  return spent;
}

double build_checked(unsigned count, unsigned* data) {
  capgraph::Graph graph = capgraph::Graph::create();
  const double spent = microseconds([&] {
    capgraph::Node last;
    for (unsigned i = 0; i < count; ++i) {
      last = graph.add(capgraph::KernelParams({blocks, threads}, step_kernel, data, i, words),
                       i > 0 ? last : capgraph::NodeList());
    }
  });
  example::expect(graph.node_count() == count, "every node");
  return spent;
}

/// The time depends on what the last graph left of the heap, so each build follows one like it.
double settled(double (*build)(unsigned, unsigned*), unsigned count, unsigned* data) {
  build(count, data);
  return build(count, data);
}

std::vector<Figure> building() {
  const example::Array<unsigned> data(words);
  std::vector<double> growth;
  std::vector<double> raw_growth;
  std::vector<double> to_raw;
  for (int round = 0; round < 3; ++round) {
    const double small = settled(build_checked, 10000, data);
    const double large = settled(build_checked, 100000, data);
    const double raw_small = settled(build_raw, 10000, data);
    const double raw_large = settled(build_raw, 100000, data);
    growth.push_back(large / small);
    raw_growth.push_back(raw_large / raw_small);
    to_raw.push_back(large / raw_large);
  }
  return {{"100,000 nodes / 10,000", median(growth), "x", 12},
          {"the same with raw calls", median(raw_growth), "x"},
          {"100,000 nodes / raw calls", median(to_raw), "x", 1.2}};
}

const Registration registration("building", [](Workload& w) { w.figures = building; });

}  // namespace
}  // namespace bench
