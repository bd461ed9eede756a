// Each launch attribute, changed from call to call on an executable that has been launched.

#include "support/gpu_kernels.hpp"
#include "support/rig.hpp"

using capgraph::LaunchConfig;
using capgraph::Stats;
using test::check;
using test::launch_probe_kernel;

namespace {

void launch_with(cudaStream_t stream, cudaLaunchAttribute* attribute, unsigned* cell,
                 unsigned value) {
  const cudaLaunchConfig_t config{8, 1, 0, stream, attribute, attribute != nullptr ? 1U : 0U};
  if (attribute != nullptr && attribute->id == cudaLaunchAttributeCooperative) {
    value += test::ask_grid;
  }
  check(cudaLaunchKernelEx(&config, launch_probe_kernel, cell, value));
}

struct AttributeCase {
  const char* name;
  int id;
  std::function<void(cudaLaunchAttributeValue&)> set;
  unsigned executables;  ///< 1 if an update applies it, 2 if it refuses or would ignore it.
};

}  // namespace

CUDA_TEST(
    "an attribute that comes and goes is updated where that works, and instantiated where not") {
  test::skip_without_clusters();
  const test::Event event;
  using Value = cudaLaunchAttributeValue;
  const std::vector<AttributeCase> cases = {
      {"access policy", 1,
       [&](Value& v) {
         v.accessPolicyWindow = {cell.get(), 256, 1, cudaAccessPropertyPersisting,
                                 cudaAccessPropertyStreaming};
       },
       1},
      {"cooperative", 2, [](Value& v) { v.cooperative = 1; }, 2},
      {"cluster", 4, [](Value& v) { v.clusterDim = {4, 1, 1}; }, 2},
      {"cluster scheduling", 5,
       [](Value& v) {
         v.clusterSchedulingPolicyPreference = cudaClusterSchedulingPolicyLoadBalancing;
       },
       1},
      {"programmatic event", 7, [&](Value& v) { v.programmaticEvent = {event, 0, 0}; }, 1},
      {"priority", 8, [](Value& v) { v.priority = -1; }, 2},
      {"memory domain map", 9, [](Value& v) { v.memSyncDomainMap = {1, 0}; }, 2},
      {"memory domain", 10, [](Value& v) { v.memSyncDomain = cudaLaunchMemSyncDomainRemote; }, 2},
      {"completion event", 12, [&](Value& v) { v.launchCompletionEvent = {event, 0}; }, 1},
#if CUDART_VERSION >= 12050
      {"carveout", 14, [](Value& v) { v.sharedMemCarveout = 100; }, 2},
#endif
#if CUDART_VERSION >= 13000
      {"NVLink scheduling", 16, [](Value& v) { v.nvlinkUtilCentricScheduling = 1; }, 2},
#endif
  };
  capgraph::Options options;
  options.tape = false;
  for (const AttributeCase& tried : cases) {
    INFO(tried.name);
    const Stats stats = compare(
        9,
        [&](unsigned* cells, unsigned call) {
          cudaLaunchAttribute attribute{};
          attribute.id = static_cast<cudaLaunchAttributeID>(tried.id);
          tried.set(attribute.val);
          launch_with(stream, call % 2 == 0 ? &attribute : nullptr, cells, call);
        },
        options);
    CHECK(stats.launches == 8);
    CHECK(stats.instantiations == tried.executables);
  }
}

CUDA_TEST("a device-updatable node, which no update takes, still gives right results") {
  const Stats stats = compare(200, [&](unsigned* cells, unsigned call) {
    cudaLaunchAttribute attribute{};
    attribute.id = cudaLaunchAttributeDeviceUpdatableKernelNode;
    attribute.val.deviceUpdatableKernelNode.deviceUpdatable = 1;
    launch_with(stream, capgraph::is_capturing(stream) ? &attribute : nullptr, cells, call);
  });
  CHECK(stats.updates == 0);
  CHECK(stats.launches > 0);
  CHECK(stats.cached_graphs <= 8);
  CHECK_CONTAINS(log.text(), "can't update");
}

CUDA_TEST("shared memory, and compiled-in cluster dimensions, follow the kernel") {
  test::skip_without_clusters();
  check(cudaFuncSetAttribute(reinterpret_cast<const void*>(launch_probe_kernel),
                             cudaFuncAttributeMaxDynamicSharedMemorySize, 100000));
  capgraph::Options options;
  options.tape = GENERATE(false, true);
  const Stats stats = compare(
      13,
      [&](unsigned* cells, unsigned call) {
        call % 3 == 0
            ? capgraph::launch(stream, {8, 1}, test::pair_probe_kernel, cells, call)
            : capgraph::launch(stream, {8, 1, 8000 * call}, launch_probe_kernel, cells, call);
      },
      options);
  CHECK(stats.instantiations == 2);
  CHECK(stats.updates == 10);
}

CUDA_TEST("a taped launch's attributes each get an executable") {
  test::skip_without_clusters();
  const Stats stats = compare(17, [&](unsigned* cells, unsigned call) {
    const std::array configs = {LaunchConfig(8, 1), LaunchConfig(8, 1).cluster(4),
                                LaunchConfig(8, 1).cooperative(), LaunchConfig(8, 1).priority(-1)};
    capgraph::launch(stream, configs.at(call % 4), launch_probe_kernel, cells,
                     call % 4 == 2 ? call + test::ask_grid : call);
  });
  CHECK(stats.taped_runs == 16);
  CHECK(stats.instantiations == 4);
}

CUDA_TEST("branches with different clusters aren't confused when their order changes") {
  test::skip_without_clusters();
  const std::array<test::Stream, 2> sides;
  const test::Event event;
  const bool tail = GENERATE(false, true);
  CAPTURE(tail);
  const Stats stats = compare(17, [&](unsigned* cells, unsigned call) {
    for (const test::Stream& side : sides) test::order(stream, side, event);
    for (const unsigned i : {call % 2, 1 - (call % 2)}) {
      capgraph::launch(sides.at(i), LaunchConfig(8, 1).cluster(2 << i), launch_probe_kernel,
                       cells + i, call);
    }
    for (const unsigned i : {call / 2 % 2, 1 - (call / 2 % 2)}) {
      test::order(sides.at(i), stream, event);
    }
    if (tail) test::absorb(stream, cells, cells + 1);
  });
  CHECK(stats.launches == 16);
  CHECK(stats.updates >= 12);
}

CUDA_TEST("an update is refused only if look-alike last branches differ in their clusters") {
  test::skip_without_clusters();
  const int second = GENERATE(2, 4);
  const auto record = [&] {
    return capgraph::capture(stream, [&] {
      capgraph::parallel(stream, 2, [&](cudaStream_t lane, int i) {
        capgraph::launch(lane, LaunchConfig(8, 1).cluster(i == 0 ? 2 : second), launch_probe_kernel,
                         cell + i, 0);
      });
    });
  };
  CHECK(static_cast<bool>(record().instantiate().try_update(record())) == (second == 2));
}

CUDA_TEST("programmatic launches get programmatic edges on every path, and others don't") {
  test::skip_without_clusters();
  const auto body = [&](unsigned* cells, unsigned call) {
    for (unsigned i = 0; i < 4; ++i) {
      capgraph::launch(stream, LaunchConfig(1, 1).programmatic(i != 2 || call % 2 == 0),
                       test::programmatic_kernel, cells, call + i);
    }
  };
  std::vector<capgraph::EdgeType> types;
  const capgraph::Graph graph = capgraph::capture(stream, [&] { body(cell, 1); });
  for (const capgraph::Edge& edge : graph.edges()) types.push_back(edge.data.type);
  using capgraph::EdgeType;
  CHECK(types == std::vector{EdgeType::programmatic, EdgeType::full, EdgeType::programmatic});

  capgraph::Options options;
  options.tape = GENERATE(false, true);
  const Stats stats = compare(11, body, options);
  CHECK(stats.instantiations == 2);
  CHECK(stats.updates == 8);
  CHECK(stats.taped_runs == (options.tape ? 10 : 0));
}

TEST_CASE("child: patched programmatic tape", "[.]") {
  const test::Stream stream;
  const test::Cells cell;
  for (unsigned call = 0; call < 4; ++call) {
    CAPTURED(stream) {
      for (int i = 0; i < 2; ++i) {
        capgraph::launch(stream, LaunchConfig(1, 1).programmatic(), test::programmatic_kernel, cell,
                         call);
      }
    };
  }
  CHECK(cell.read() == test::folded({0, 0, 1, 1, 2, 2, 3, 3}));
}

CUDA_TEST("the tape's graph has its programmatic edges", "[no-sanitizer]") {
  test::skip_without_clusters();
  const test::TemporaryFolder folder;
  CHECK(test::run_child("child: patched programmatic tape", "CAPGRAPH_DUMP=" + folder.path())
            .status == 0);
  const auto files = folder.files();
  REQUIRE(files.size() == 1);
  CHECK_CONTAINS(files.begin()->second, "n0 -> n1 [style=dashed]");
}
