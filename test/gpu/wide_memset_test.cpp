// The driver accepts a new size for a 16-bit memset, and may then write the low byte twice.

#include "support/driver_function.hpp"
#include "support/rig.hpp"

#include <cuda.h>

#include <algorithm>

namespace {

struct Fill {
  std::size_t first;  ///< In elements, as is the count.
  std::size_t count;
  unsigned short value;
};

constexpr Fill small{39487, 5, 0xea05};
constexpr Fill large{7831, 34759, 0x3cbd};
constexpr std::array sequence = {small, large, large, large, small, large, large};

class WideMemsets : public test::Rig {
 public:
  [[nodiscard]] unsigned short* address(Fill fill) const {
    return reinterpret_cast<unsigned short*>(buffer.get()) + fill.first;
  }

  void enqueue(cudaStream_t on, Fill fill) const {
    REQUIRE(DRIVER_FUNCTION(cuMemsetD16Async)(reinterpret_cast<CUdeviceptr>(address(fill)),
                                              fill.value, fill.count, on) == CUDA_SUCCESS);
  }

  [[nodiscard]] capgraph::MemsetParams params(Fill fill) const {
    return {address(fill), fill.value, fill.count, 1, 0, 2};
  }

  [[nodiscard]] capgraph::Graph graph_of(Fill fill) const {
    capgraph::Graph graph = capgraph::Graph::create();
    graph.add(params(fill));
    return graph;
  }

  /// Also clears the buffer for the next one.
  void check_holds(Fill fill) const {
    std::vector<unsigned short> values(fill.count);
    test::check(cudaStreamSynchronize(stream));
    test::check(cudaMemcpy(values.data(), address(fill), 2 * fill.count, cudaMemcpyDefault));
    CHECK(values.front() == fill.value);
    CHECK(std::count(values.begin(), values.end(), fill.value) == static_cast<long>(fill.count));
    buffer.write(std::vector<unsigned>(words));
  }

  static constexpr std::size_t words = 1 << 15;
  test::Cells buffer{words};
};

}  // namespace

TEST_CASE_METHOD(WideMemsets, "a 16-bit memset that changes size is right, with one executable") {
  capgraph::CapturedRegion region(test::without_warm_up());
  for (const Fill& fill : sequence) {
    region.run(stream, [&] { enqueue(stream, fill); });
    check_holds(fill);
  }
  CHECK(region.stats().instantiations == 1);
  CHECK(region.stats().updates == sequence.size() - 1);
}

TEST_CASE_METHOD(WideMemsets, "a 16-bit memset in a conditional body gets an executable a size") {
  cell.write({1});
  capgraph::CapturedRegion region(test::without_warm_up());
  for (const Fill& fill : sequence) {
    region.run(stream, [&] {
      capgraph::if_then(stream, cell.as_int(), [&](cudaStream_t on) { enqueue(on, fill); });
    });
    check_holds(fill);
  }
  CHECK(region.stats().instantiations == 2);
  CHECK(region.stats().launches == sequence.size());
}

TEST_CASE_METHOD(WideMemsets, "a key takes over no executable of a 16-bit memset of another size") {
  capgraph::Options options = test::without_warm_up();
  options.max_graphs = 1;
  options.max_backoff = 0;
  capgraph::CapturedRegion region(options);
  int call = 0;
  for (const Fill& fill : sequence) {
    region.run(stream, capgraph::key(call++), [&] { enqueue(stream, fill); });
    check_holds(fill);
  }
  CHECK(region.stats().instantiations == 4);
  CHECK(region.stats().updates == 3);
}

TEST_CASE_METHOD(WideMemsets, "an update or patch of a 16-bit memset's size is refused") {
  capgraph::Graph graph = graph_of(small);
  const capgraph::Node node = graph.nodes().front();
  capgraph::GraphExec exec = graph.instantiate();
  exec.launch(stream);
  check_holds(small);

  CHECK(exec.try_update(graph_of(large)).reason == capgraph::UpdateReason::parameters_changed);
  CHECK_ERROR(exec.patch(node, params(large)), "16-bit memset");
  node.set(params(large));
  CHECK_ERROR(exec.patch(node, params(large)), "16-bit memset");

  capgraph::Graph outer = capgraph::Graph::create();
  const capgraph::Node child = outer.add_child(graph_of(small));
  CHECK_ERROR(outer.instantiate().patch(child, graph_of(large)), "16-bit memsets");

  const Fill moved{100, small.count, 0x1234};
  exec.patch(node, params(moved));
  exec.launch(stream);
  check_holds(moved);
  exec.update(graph_of(small));
  exec.launch(stream);
  check_holds(small);
}
