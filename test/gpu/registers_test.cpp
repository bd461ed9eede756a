// Every special register that a launch sets, after each kind of patch and update.

#include "support/registers.hpp"
#include "gpu/graph_rig.hpp"
#include "support/driver_function.hpp"

#include <cuda.h>

#include <array>

using capgraph::Graph;
using capgraph::GraphExec;
using capgraph::GraphView;
using capgraph::KernelParams;
using capgraph::Node;
using capgraph::Stats;
using test::register_words;
using test::RegisterLaunch;

namespace {

enum class Nesting { none, child, conditional };

class RegisterRig : public test::GraphRig {
 public:
  RegisterRig() { test::skip_without_clusters(); }

  [[nodiscard]] KernelParams params_of(const RegisterLaunch& launch) const {
    return {launch.config, launch.kernel, cell};
  }

  /// @returns the kernel's node.
  Node add(GraphView to, const RegisterLaunch& launch, Nesting nesting) const {
    if (nesting == Nesting::none) return to.add(params_of(launch));
    if (nesting == Nesting::conditional) {
      const Node branch =
          to.add_conditional(capgraph::ConditionalType::if_then, to.add_condition(1));
      return branch.bodies().at(0).add(params_of(launch));
    }
    const Graph child = Graph::create();
    add(child, launch, Nesting::none);
    return to.add_child(child).child_graph().nodes().at(0);
  }

  /// After each change, the executable must store what a plain launch does.
  void follow(const GraphExec& exec, const std::vector<RegisterLaunch>& launches,
              const std::function<void(const RegisterLaunch&)>& change) const {
    for (std::size_t i = 0; i < launches.size(); ++i) {
      CAPTURE(i);
      launches[i].plain(stream, cell);
      const std::vector<unsigned> expected = take_words();
      change(launches[i]);
      exec.launch(stream);
      CHECK(take_words() == expected);
    }
  }

 private:
  [[nodiscard]] std::vector<unsigned> take_words() const {
    std::vector<unsigned> words = cell.read_all();
    words.resize(register_words);
    cell.write(std::vector<unsigned>(register_words));
    return words;
  }
};

std::shared_ptr<CUstream_st> stream_of_green_context() {
  CUdevResource all{};
  CUdevResource part{};
  unsigned groups = 1;
  CUdevResourceDesc description = nullptr;
  CUgreenCtx green = nullptr;
  CUcontext context = nullptr;
  CUstream stream = nullptr;
  REQUIRE(DRIVER_FUNCTION(cuDeviceGetDevResource)(0, &all, CU_DEV_RESOURCE_TYPE_SM) ==
          CUDA_SUCCESS);
  REQUIRE(DRIVER_FUNCTION(cuDevSmResourceSplitByCount)(&part, &groups, &all, nullptr, 0, 16) ==
          CUDA_SUCCESS);
  REQUIRE(DRIVER_FUNCTION(cuDevResourceGenerateDesc)(&description, &part, 1) == CUDA_SUCCESS);
  REQUIRE(DRIVER_FUNCTION(cuGreenCtxCreate)(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM) ==
          CUDA_SUCCESS);
  REQUIRE(DRIVER_FUNCTION(cuCtxFromGreenCtx)(&context, green) == CUDA_SUCCESS);
  CUcontext primary = nullptr;
  REQUIRE(DRIVER_FUNCTION(cuCtxGetCurrent)(&primary) == CUDA_SUCCESS);
  REQUIRE(DRIVER_FUNCTION(cuCtxSetCurrent)(context) == CUDA_SUCCESS);
  CHECK(DRIVER_FUNCTION(cuStreamCreate)(&stream, CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS);
  REQUIRE(DRIVER_FUNCTION(cuCtxSetCurrent)(primary) == CUDA_SUCCESS);
  return {stream, [green](CUstream handle) {
            cudaStreamDestroy(handle);
            DRIVER_FUNCTION(cuGreenCtxDestroy)(green);
          }};
}

}  // namespace

#define REGISTER_TEST(name) TEST_CASE_METHOD(RegisterRig, name, "[registers]")

REGISTER_TEST("a region's kernel sees the special registers that a plain launch sets") {
  enum class Route { taped, recorded, after_a_tape, child, conditional };
  const test::Clusters clusters = GENERATE_CLUSTERS();
  const Route route = GENERATE(Route::taped, Route::recorded, Route::after_a_tape, Route::child,
                               Route::conditional);
  CAPTURE(clusters, route);
  const std::vector<RegisterLaunch> launches = test::changing_launches(clusters);
  const auto count = static_cast<unsigned>(launches.size());
  cell.write({1});
  const Stats stats = compare(count, [&](unsigned* cells, unsigned call) {
    const RegisterLaunch& launch = launches[call];
    unsigned* const words = cells + (call * register_words);
    const auto plain = [&](cudaStream_t on) { launch.plain(on, words); };
    if (route == Route::taped || route == Route::after_a_tape) {
      capgraph::launch(stream, launch.config, launch.kernel, words);
      if (route == Route::after_a_tape) test::foreign_mix(stream, words, 1);
    } else if (route == Route::conditional) {
      capgraph::if_then(stream, cell.as_int(), plain);
    } else if (route == Route::child && capgraph::is_capturing(stream)) {
      Graph child = Graph::create();
      child.add(KernelParams(launch.config, launch.kernel, words));
      cudaStreamCaptureStatus status{};
      cudaGraph_t open = nullptr;
      test::check(cudaStreamGetCaptureInfo(stream, &status, nullptr, &open));
      GraphView::borrow(open).add_child(child);
    } else {
      plain(stream);
    }
  });
  // Such a node can't be disabled, so a tape has an executable for each of the eight grids.
  const unsigned executables =
      route == Route::taped && clusters == test::Clusters::non_portable ? 8 : 1;
  CHECK(stats.instantiations == executables);
  CHECK(stats.updates == count - 1 - executables);
  CHECK(stats.refused_updates == 0);
  CHECK(stats.taped_runs == (route == Route::taped ? count - 1 : 0));
}

REGISTER_TEST(
    "a patched or updated GraphExec sees the special registers that a plain launch sets") {
  enum class Change { patch, update, in_turn };
  const test::Clusters clusters = GENERATE_CLUSTERS();
  const Nesting nesting = GENERATE(Nesting::none, Nesting::child, Nesting::conditional);
  const Change change = GENERATE(Change::patch, Change::update, Change::in_turn);
  CAPTURE(clusters, nesting, change);
  const std::vector<RegisterLaunch> launches = test::changing_launches(clusters);
  const Node node = add(graph, launches[0], nesting);
  GraphExec exec = graph.instantiate();
  bool patches = change == Change::patch;
  follow(exec, launches, [&](const RegisterLaunch& launch) {
    if (change == Change::in_turn) patches = !patches;
    if (patches) return exec.patch(node, params_of(launch));
    const Graph next = Graph::create();
    add(next, launch, nesting);
    exec.update(next);
  });
}

REGISTER_TEST("a patched child graph sees the special registers that a plain launch sets") {
  const test::Clusters clusters = GENERATE_CLUSTERS();
  const bool also_inside = GENERATE(false, true);
  CAPTURE(clusters, also_inside);
  const std::vector<RegisterLaunch> launches = test::changing_launches(clusters);
  const Node inside = add(graph, launches[0], Nesting::child);
  GraphExec exec = graph.instantiate();
  follow(exec, launches, [&](const RegisterLaunch& launch) {
    if (also_inside) {
      exec.patch(inside, KernelParams(launches[0].config, launch.kernel, cell));
      exec.launch(stream);
    }
    const Graph child = Graph::create();
    add(child, launch, Nesting::none);
    exec.patch(graph.nodes().at(0), child);
  });
}

REGISTER_TEST("a node that was added by hand keeps to its kernel's compiled-in clusters") {
  const Nesting nesting = GENERATE(Nesting::none, Nesting::child);
  const RegisterLaunch in_pairs = test::changing_launches(test::Clusters::compiled_in)[0];
  const RegisterLaunch singly = test::changing_launches(test::Clusters::none)[0];
  const Node node = add(graph, in_pairs, nesting);
  GraphExec exec = graph.instantiate();
  if (GENERATE(false, true)) {
    exec = GraphExec::adopt(exec.release());
  } else {
    const Graph next = Graph::create();
    add(next, singly, nesting);
    CHECK(exec.try_update(next).reason == capgraph::UpdateReason::attributes_changed);
  }
  CHECK_ERROR(exec.patch(node, params_of(singly)), "cluster dimensions");
  follow(exec, {in_pairs}, [&](const RegisterLaunch& same) { exec.patch(node, params_of(same)); });
}

REGISTER_TEST("an update to another grid keeps the attributes of the new graph's kernel") {
  const auto build = [&](unsigned blocks) {
    Graph built = Graph::create();
    const Node node = built.add(
        KernelParams(capgraph::LaunchConfig(blocks, 1).priority(-1), test::count_kernel, cell));
    cudaLaunchAttributeValue value{};
    value.accessPolicyWindow = {cell, 256, 1, cudaAccessPropertyStreaming,
                                cudaAccessPropertyNormal};
    test::check(
        cudaGraphKernelNodeSetAttribute(node.get(), cudaLaunchAttributeAccessPolicyWindow, &value));
    return built;
  };
  GraphExec exec = build(2).instantiate(capgraph::InstantiateFlags::node_priority);
  CHECK(result_of(exec) == 2);
  const Graph next = build(3);
  exec.update(next);
  CHECK(result_of(exec) == 3);
  const auto attribute = [&](cudaLaunchAttributeID id) {
    cudaLaunchAttributeValue value{};
    test::check(cudaGraphKernelNodeGetAttribute(next.nodes().at(0).get(), id, &value));
    return value;
  };
  CHECK(attribute(cudaLaunchAttributePriority).priority == -1);
  CHECK(attribute(cudaLaunchAttributeAccessPolicyWindow).accessPolicyWindow.num_bytes == 256);
}

REGISTER_TEST(
    "a node that names a context-free kernel sees the count of clusters of its own grid") {
  const auto build = [&](unsigned blocks) {
    Graph built = Graph::create();
    unsigned* words = cell;
    std::array<void*, 1> arguments = {static_cast<void*>(&words)};
    CUDA_KERNEL_NODE_PARAMS params{nullptr, blocks,           1,       1,       1,      1, 1,
                                   0,       arguments.data(), nullptr, nullptr, nullptr};
    test::check(cudaGetKernel(&params.kern, reinterpret_cast<void*>(test::count_kernel)));
    CUgraphNode node = nullptr;
    REQUIRE(DRIVER_FUNCTION(cuGraphAddKernelNode_v2)(&node, built.get(), nullptr, 0, &params) ==
            CUDA_SUCCESS);
    return built;
  };
  GraphExec exec = build(2).instantiate();
  CHECK(result_of(exec) == 2);
  exec.update(build(3));
  CHECK(result_of(exec) == 3);
}

REGISTER_TEST("a kernel of a green context sees the count of clusters of its own grid") {
  const test::Stream green(stream_of_green_context());
  capgraph::CapturedRegion region;
  for (unsigned blocks = 1; blocks <= 5; ++blocks) {
    region.run(green, [&] { test::count(green, cell, blocks); });
  }
  test::check(cudaStreamSynchronize(green));
  CHECK(cell.read() == test::folded({1, 2, 3, 4, 5}));
  CHECK(region.stats().updates == 3);
}
