#include "support/rig.hpp"

using capgraph::launch;
using capgraph::Stats;
using test::folded;
using test::foreign_mix;
using test::mix_kernel;

CUDA_TEST(
    "launch converts its arguments, works outside regions and in capture, and skips empty grids") {
  const auto body = [&] {
    const long blocks = 2;
    launch(stream, {blocks, 32}, mix_kernel, cell, 'a');
    launch(stream, {0, 32}, mix_kernel, cell, 1);
    capgraph::memset_async(stream, cell + 1, 2, 4);
    capgraph::memcpy_async(stream, cell + 2, cell + 1, 1);
    capgraph::memcpy_async(stream, nullptr, nullptr, 0);
  };
  if (GENERATE(false, true)) {
    const capgraph::Graph graph = capgraph::capture(stream, body);
    CHECK(graph.node_count() == 3);
    graph.instantiate().launch(stream);
  } else {
    body();
  }
  CHECK(cell.read(0) == 1000 + 'a');
  CHECK(cell.read(1) == 0x02020202);
  CHECK(cell.read(2) == 2);
}

CUDA_TEST("a bad launch throws, names the kernel, and leaves no last error") {
  CHECK_ERROR(launch(stream, {1, 4096}, mix_kernel, cell, 1), "kernel test::mix_kernel");
  CHECK_ERROR(launch(stream, {-1, 1}, mix_kernel, cell, 1), "tape_test.cpp");
  CHECK_ERROR(launch(stream, {1, 1}, static_cast<void (*)()>(nullptr)), "null");
  CHECK_ERROR(capgraph::memset_async(stream, nullptr, 0, 4), "null");
}

CUDA_TEST("only the nodes that changed are patched") {
  const unsigned changing = GENERATE(0U, 1U, 5U);
  const Stats stats = compare(12, [&](unsigned* cells, unsigned call) {
    for (unsigned i = 0; i < 5; ++i) {
      launch(stream, {1, 1}, mix_kernel, cells, i < changing ? call : 7);
    }
  });
  CHECK(stats.taped_runs == 11);
  CHECK(stats.instantiations == 1);
  CHECK(stats.patched_nodes == 10 * changing);
  CHECK(stats.tape_reason.empty());
}

CUDA_TEST("kernels, grids, copies and memsets are patched, and each length has an executable") {
  const Stats stats = compare(25, [&](unsigned* cells, unsigned call) {
    call % 2 == 0 ? launch(stream, {call + 1, 1}, mix_kernel, cells, 1)
                  : launch(stream, {1, 1}, test::product_kernel, cells, call, 3);
    capgraph::memset_async(stream, cells + 1, static_cast<int>(call) - 3, 40 - call);
    capgraph::memcpy_async(stream, cells + 20 + (30 * call), cells, call + 9);
    for (unsigned i = 0; i < call % 3; ++i) launch(stream, {1, 1}, mix_kernel, cells, i);
  });
  CHECK(stats.taped_runs == 24);
  CHECK(stats.instantiations == 3);
}

CUDA_TEST("foreign work keeps its place, whenever it turns up, and the body runs once") {
  const unsigned position = GENERATE(0U, 1U, 2U, 3U);
  unsigned runs = 0;
  const Stats stats = compare(12, [&](unsigned* cells, unsigned call) {
    ++runs;
    for (unsigned i = 0; i <= 3; ++i) {
      if (i == position && call >= 4 && call < 7) foreign_mix(stream, cells, 99);
      if (i < 3) launch(stream, {1, 1}, mix_kernel, cells, call + i);
    }
  });
  CHECK(runs == 24);
  CHECK(stats.launches == 11);
  CHECK(stats.taped_runs >= 7);
}

CUDA_TEST("a body that always has foreign work settles on one executable, and says why") {
  const Stats stats = compare(40, [&](unsigned* cells, unsigned call) {
    launch(stream, {1, 1}, mix_kernel, cells, call);
    launch(stream, {1, 1}, mix_kernel, cells, 2);
    foreign_mix(stream, cells, 3);
  });
  CHECK(stats.instantiations == 1);
  CHECK(stats.updates == 38);
  CHECK(stats.taped_runs == 0);
  CHECK_CONTAINS(stats.tape_reason, "work that can't be taped");
}

CUDA_TEST("an event between taped launches orders another stream") {
  const test::Stream side;
  const test::Event fork;
  const test::Event join;
  const Stats stats = compare(8, [&](unsigned* cells, unsigned call) {
    for (unsigned i = 0; i < 20; ++i) launch(stream, {1, 1}, mix_kernel, cells, call);
    test::order(stream, side, fork);
    launch(stream, {1, 1}, mix_kernel, cells + 1, call);
    foreign_mix(side, cells, 5);
    launch(stream, {1, 1}, mix_kernel, cells + 1, 6);
    test::order(side, stream, join);
    launch(stream, {1, 1}, test::absorb_kernel, cells, cells + 1);
  });
  CHECK(stats.launches == 7);
}

CUDA_TEST("a taped launch that CUDA rejects throws with the earlier work done") {
  capgraph::CapturedRegion region;
  const auto run = [&](unsigned value, int threads) {
    region.run(stream, [&] {
      launch(stream, {1, 1}, mix_kernel, cell, value);
      launch(stream, {1, threads}, mix_kernel, cell, 8);
      launch(stream, {1, 1}, mix_kernel, cell, 9);
    });
  };
  run(1, 1);
  run(1, 1);
  CHECK_ERROR(run(2, 4096), "block (4096, 1, 1)");
  run(1, 1);
  CHECK(cell.read() == folded({1, 8, 9, 1, 8, 9, 2, 1, 8, 9}));
  CHECK(region.stats().taped_runs == 2);
}

CUDA_TEST("plain launches are on the tape only with the shim") {
  const Stats stats = compare(5, [&](unsigned* cells, unsigned call) {
    chain(cells, 3, call);
    cudaMemsetAsync(cells + 1, 1, 4, stream);
    cudaMemcpyAsync(cells + 2 + call, cells, 4, cudaMemcpyDeviceToDevice, stream);
  });
  CHECK(stats.taped_runs == (test::intercepted() ? 4 : 0));
  if (!test::intercepted()) CHECK_CONTAINS(stats.tape_reason, "capgraph::intercept");
}

CUDA_TEST("parallel branches are unordered among themselves, and ordered with the rest") {
  const auto body = [&](unsigned* cells, unsigned call) {
    launch(stream, {1, 1}, mix_kernel, cells, call + 1);
    capgraph::parallel(stream, 2, [&](cudaStream_t outer, int i) {
      capgraph::parallel(
          outer, [&](cudaStream_t s) { test::absorb(s, cells + 1 + (2 * i), cells); },
          [&](cudaStream_t s) { test::absorb(s, cells + 2 + (2 * i), cells); });
    });
    for (int i = 1; i <= 4; ++i) test::absorb(stream, cells, cells + i);
  };
  CHECK(compare(10, body).instantiations == 1);
  CHECK(compare_keyed(10, [](unsigned) { return 1U; }, body).replays == 8);

  const capgraph::Graph graph = capgraph::capture(stream, [&] { body(cell, 0); });
  const std::vector<capgraph::Node> nodes = graph.nodes();
  for (std::size_t i = 1; i <= 4; ++i) {
    REQUIRE(nodes[i].dependencies().size() == 1);
    CHECK(nodes[i].dependencies().front().node == nodes[0]);
  }
  graph.instantiate().launch(stream);
  CHECK(cell.read() == folded({1, 1, 1, 1, 1}));
}

CUDA_TEST("parallel joins when a branch throws, and takes any count") {
  const Stats stats = compare(4, [&](unsigned* cells, unsigned call) {
    capgraph::parallel(stream, 0, [](cudaStream_t, int) { FAIL(); });
    CHECK_THROWS_AS(capgraph::parallel(stream, 100,
                                       [&](cudaStream_t s, int i) {
                                         test::mix(s, cells + 1 + i, call);
                                         if (i == 70) throw std::logic_error("branch");
                                       }),
                    std::logic_error);
    test::absorb(stream, cells, cells + 71);
  });
  CHECK(stats.launches == 3);
  CHECK_ERROR(capgraph::parallel(stream, -1, [](cudaStream_t, int) {}), "count");
}
