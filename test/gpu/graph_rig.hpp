#pragma once

#include "support/gpu_kernels.hpp"
#include "support/rig.hpp"

#define GRAPH_TEST(...) TEST_CASE_METHOD(test::GraphRig, __VA_ARGS__)

namespace test {

class GraphRig : public Rig {
 public:
  [[nodiscard]] capgraph::KernelParams folding(unsigned value) const {
    return {{1, 1}, mix_kernel, cell, value};
  }

  /// The cell after one launch from zero.
  [[nodiscard]] unsigned result_of(const capgraph::GraphExec& exec) const {
    cell.write({0});
    exec.launch(stream);
    return cell.read();
  }
  [[nodiscard]] unsigned result() const { return result_of(graph.instantiate()); }

  capgraph::Graph graph = capgraph::Graph::create();
};

}  // namespace test
