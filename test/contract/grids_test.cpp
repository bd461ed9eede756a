// The driver leaves %nclusterid stale when a patch or update changes a grid.

#include "support/driver_patch.hpp"
#include "support/rig.hpp"

#include <array>
#include <random>

using capgraph::Graph;
using capgraph::GraphExec;
using capgraph::KernelParams;
using capgraph::Node;
using capgraph::Stats;
using test::count_kernel;

namespace {

capgraph::Options recording() {
  capgraph::Options options;
  options.tape = false;
  return options;
}

/// One kernel in an executable, which must always fold in its latest grid.
class CountingExec {
 public:
  CountingExec(const test::Rig& rig, bool knows_source) : rig_(rig) {
    node_ = graph_.add(params());
    exec_ = graph_.instantiate();
    if (!knows_source) exec_ = GraphExec::adopt(exec_.release());
  }

  /// @param step is p to patch, u to update, s to switch on or off, and l to launch.
  void take(char step) {
    if (step == 'p' || step == 'u') blocks_ = 1 + (blocks_ % 3);
    if (step == 'p') exec_.patch(node_, params());
    if (step == 'u') {
      Graph next = Graph::create();
      next.add(params());
      exec_.update(next);
    }
    if (step == 's') exec_.set_enabled(node_, enabled_ = !enabled_);
    if (step != 'l') return;
    test::check(cudaMemsetAsync(rig_.cell, 0, sizeof(unsigned), rig_.stream));
    exec_.launch(rig_.stream);
    REQUIRE(rig_.cell.read() == (enabled_ ? blocks_ : 0));
  }

 private:
  [[nodiscard]] KernelParams params() const { return {{blocks_, 1}, count_kernel, rig_.cell}; }

  const test::Rig& rig_;
  Graph graph_ = Graph::create();
  Node node_;
  GraphExec exec_;
  unsigned blocks_ = 1;
  bool enabled_ = true;
};

}  // namespace

CUDA_TEST("a taped kernel sees the count of clusters of its own grid") {
  const Stats stats = compare(12, [&](unsigned* cells, unsigned call) {
    for (unsigned i = 0; i < 3; ++i) {
      capgraph::launch(stream, {1 + (call * i % 5), 1}, count_kernel, cells);
    }
  });
  CHECK(stats.taped_runs == 11);
  CHECK(stats.instantiations == 1);
  CHECK(stats.patched_nodes == 20);
}

CUDA_TEST("a recorded kernel sees the count of clusters of its own grid") {
  const auto body = [&](unsigned* cells, unsigned call) {
    for (unsigned i = 0; i < 3; ++i) test::count(stream, cells, 1 + (call * i % 5));
    call % 4 == 0 ? test::mix(stream, cells, call) : test::count(stream, cells, call);
  };
  const Stats stats = compare(12, body, recording());
  CHECK(stats.updates == 10);
  CHECK(stats.instantiations == 1);
}

CUDA_TEST("a key that takes over an evicted key's executable sees its own count of clusters") {
  capgraph::Options options = test::without_warm_up();
  options.max_graphs = 1;
  const Stats stats = compare_keyed(
      12, [](unsigned call) { return 1 + (call / 4); },
      [&](unsigned* cells, unsigned key) { test::count(stream, cells, key); }, options);
  CHECK(stats.instantiations == 1);
  CHECK(stats.replays == 9);
}

CUDA_TEST("look-alike branches see their own counts of clusters, however they are joined") {
  const std::array<test::Stream, 2> sides;
  const test::Event event;
  const auto body = [&](unsigned* cells, unsigned call) {
    for (unsigned i = 0; i < 2; ++i) {
      test::order(stream, sides.at(i), event);
      test::count(sides.at(i), cells + i, call < 6 ? 2 + i : 2 + (call * i % 3));
    }
    for (unsigned i = 0; i < 2; ++i) test::order(sides.at((call + i) % 2), stream, event);
  };
  const Stats stats = compare(12, body, recording());
  CHECK(stats.captures == 11);
  CHECK(stats.instantiations <= 2);
}

CUDA_TEST("grids that stay the same cost no second update") {
  const bool forks = GENERATE(false, true);
  unsigned updates = 0;
  PATCH_DRIVER(counted, exec_update, [&](auto... arguments) {
    ++updates;
    return counted.real(arguments...);
  });
  const auto body = [&](unsigned* cells, unsigned call) {
    const auto branch = [&](cudaStream_t on, int index) {
      test::mix(on, cells + index, call, 1 + static_cast<unsigned>(index));
    };
    if (forks) return capgraph::parallel(stream, 3, branch);
    for (int index = 0; index < 3; ++index) branch(stream, index);
  };
  CHECK(compare(12, body, recording()).updates == 10);
  CHECK(updates == 10);
}

CUDA_TEST("a patch that keeps the grid doesn't switch its node") {
  unsigned switches = 0;
  PATCH_DRIVER(counted, exec_node_set_enabled, [&](auto... arguments) {
    ++switches;
    return counted.real(arguments...);
  });
  const Stats stats = compare(6, [&](unsigned* cells, unsigned call) {
    capgraph::launch(stream, {2, 1 + call}, test::mix_kernel, cells, call);
  });
  CHECK(stats.patched_nodes == 4);

  Graph graph = Graph::create();
  const Node node = graph.add(KernelParams({2, 1}, test::mix_kernel, cell, 1));
  GraphExec exec = graph.instantiate();
  exec.patch(node, KernelParams({2, 8}, test::mix_kernel, cell, 2));
  CHECK(switches == 0);
  exec.patch(node, KernelParams({3, 8}, test::mix_kernel, cell, 2));
  exec.patch(node, KernelParams({3, 8}, test::mix_kernel, cell, 3));
  CHECK(switches == (test::has_clusters() ? 2 : 0));
}

CUDA_TEST("a GraphExec's count of clusters follows any order of patches, updates and switches") {
  const bool knows_source = GENERATE(true, false);
  CountingExec exec(*this, knows_source);
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed, cert-*)
  std::string steps = "lplulslpsslslslusslsl";
  while (steps.size() < 4000) steps += std::string_view("pusssll").at(random() % 7);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    INFO("the last steps: " << steps.substr(i - std::min<std::size_t>(i, 15), 16));
    exec.take(steps[i]);
  }
}

CUDA_TEST("an update needs no source graph, and leaves the new one as it was") {
  const auto record = [&](unsigned blocks) {
    return capgraph::capture(stream, [&] {
      test::count(stream, cell, blocks);
      test::mix(stream, cell, 7, blocks);
    });
  };
  GraphExec exec = record(2).instantiate();
  exec.launch(stream);
  const Graph next = record(3);
  exec.update(next);
  exec.launch(stream);
  next.instantiate().launch(stream);
  CHECK(cell.read() == test::folded({2, 1007, 3, 2007, 3, 2007}));
}

CUDA_TEST("a refused update with another grid changes nothing") {
  GraphExec exec = capgraph::capture(stream, [&] { test::count(stream, cell, 2); }).instantiate();
  exec.launch(stream);
  const Graph longer = capgraph::capture(stream, [&] {
    test::count(stream, cell, 3);
    test::count(stream, cell, 4);
  });
  CHECK(exec.try_update(longer).reason == capgraph::UpdateReason::topology_changed);
  exec.launch(stream);
  CHECK(cell.read() == test::folded({2, 2}));
}
