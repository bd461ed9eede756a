// Work that the library moves to a stream of its own keeps the attributes of the user's stream.

#include "support/driver_patch.hpp"
#include "support/gpu_kernels.hpp"
#include "support/rig.hpp"

using test::check;

namespace {

constexpr int urgent = -2;

class UrgentStream : public test::Rig {
 public:
  UrgentStream() { set_window(parent, 64); }

  void set_window(cudaStream_t on, std::size_t bytes) const {
    cudaStreamAttrValue value{};
    value.accessPolicyWindow = {cell.get(), bytes, 1, cudaAccessPropertyPersisting,
                                cudaAccessPropertyStreaming};
    check(cudaStreamSetAttribute(on, cudaStreamAttributeAccessPolicyWindow, &value));
  }

  static std::size_t window_of(cudaStream_t on) {
    cudaStreamAttrValue value{};
    check(cudaStreamGetAttribute(on, cudaStreamAttributeAccessPolicyWindow, &value));
    return value.accessPolicyWindow.num_bytes;
  }

  static std::size_t window_of(const capgraph::Node& kernel) {
    cudaKernelNodeAttrValue value{};
    check(cudaGraphKernelNodeGetAttribute(kernel.get(), cudaLaunchAttributeAccessPolicyWindow,
                                          &value));
    return value.accessPolicyWindow.num_bytes;
  }

  static void collect_kernels(const capgraph::GraphView& graph,
                              std::vector<capgraph::Node>& kernels) {
    for (const capgraph::Node& node : graph.nodes()) {
      if (node.type() == capgraph::NodeType::kernel) kernels.push_back(node);
      if (node.type() != capgraph::NodeType::conditional) continue;
      for (const capgraph::GraphView& body : node.bodies()) collect_kernels(body, kernels);
    }
  }

  /// Calls `visit` with each node of the graph that a region instantiates for the body.
  static void visit_region(cudaStream_t on, const std::function<void(cudaStream_t)>& body,
                           const std::function<void(const capgraph::Node&)>& visit) {
    int visited = 0;
    PATCH_DRIVER(build, instantiate, [&](auto exec, CUgraph graph, auto params) {
      for (const capgraph::Node& node : capgraph::GraphView::borrow(graph).nodes()) {
        visit(node);
        ++visited;
      }
      return build.real(exec, graph, params);
    });
    capgraph::CapturedRegion(test::without_warm_up()).run(on, body);
    CHECK(visited > 0);
  }

  test::Stream parent{test::stream_with_priority(urgent)};
};

}  // namespace

TEST_CASE_METHOD(UrgentStream, "a lane has its parent's attributes, and not its last parent's") {
  for (cudaStream_t on : {static_cast<cudaStream_t>(parent), static_cast<cudaStream_t>(stream)}) {
    capgraph::parallel(on, 3, [&](cudaStream_t lane, int /*index*/) {
      int priority = 1;
      check(cudaStreamGetPriority(lane, &priority));
      CHECK(priority == (on == parent ? urgent : 0));
      CHECK(window_of(lane) == (on == parent ? 64 : 0));
    });
    check(cudaDeviceSynchronize());
  }
}

TEST_CASE_METHOD(UrgentStream,
                 "kernels in lanes and conditional bodies keep the stream's priority") {
  const capgraph::Graph graph = capgraph::capture(parent, [&] {
    capgraph::parallel(parent, 2, [&](cudaStream_t lane, int index) {
      test::mix(lane, cell + index, 1);
      capgraph::while_loop(lane, cell.as_int() + 2,
                           [&](cudaStream_t on) { test::mix(on, cell + index, 2); });
    });
  });
  std::vector<capgraph::Node> kernels;
  collect_kernels(graph, kernels);
  CHECK(kernels.size() == 8);
  for (const capgraph::Node& kernel : kernels) {
    INFO(kernel.kernel().name());
    CHECK(kernel.attributes().priority == urgent);
    if (kernel.kernel().name().find("mix") != std::string::npos) CHECK(window_of(kernel) == 64);
  }
}

TEST_CASE_METHOD(UrgentStream, "a kernel that stands in for a memset has the stream's priority") {
  visit_region(
      parent, [&](cudaStream_t on) { check(cudaMemset2DAsync(cell, 64, 0, 16, 4, on)); },
      [](const capgraph::Node& node) { CHECK(node.attributes().priority == urgent); });
}

TEST_CASE_METHOD(UrgentStream, "a body for the legacy stream is recorded with its attributes") {
  set_window(cudaStreamLegacy, 128);
  visit_region(
      cudaStreamLegacy, [&](cudaStream_t on) { test::mix(on, cell, 1); },
      [](const capgraph::Node& node) { CHECK(window_of(node) == 128); });
  set_window(cudaStreamLegacy, 0);
}
