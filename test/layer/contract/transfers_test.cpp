// Memsets and copies among held launches.

#include "layer/support/layer_rig.hpp"

using capgraph::Stats;
using test::count_cuts;
using test::launch_chain;

LAYER_TEST("memsets between launches join their segments, and can change") {
  const Stats stats = compare_deferred(30, [&](unsigned* cells, unsigned call) {
    for (unsigned i = 0; i < 20; ++i) {
      launch_chain(stream, cells + 1 + (i % 3), 1, call);
      unsigned char* const to = reinterpret_cast<unsigned char*>(cells + 1) + (call % 5);
      MUST(cudaMemsetAsync(to, static_cast<int>(call + i), 1 + (call * call * i % 4000), stream));
      test::absorb(stream, cells, cells + 1 + (i % 3));
    }
  });
  CHECK(count_cuts(stats, "cudaMemsetAsync") <= 1);
  CHECK(stats.launches_seen == 30 * 40);
  CHECK(stats.launches_in_graphs <= stats.launches_seen);
  CHECK(stats.launches <= 30 * 4);
}

LAYER_TEST("copies within the device join segments, and can change") {
  const cudaMemcpyKind kind = GENERATE(cudaMemcpyDeviceToDevice, cudaMemcpyDefault);
  const Stats stats = compare_deferred(30, [&](unsigned* cells, unsigned call) {
    const test::Cells scratch(500);
    for (unsigned i = 0; i < 10; ++i) {
      launch_chain(stream, cells + i, 1, call);
      const std::size_t bytes = 1 + (call * call * i % 1900);
      MUST(cudaMemcpyAsync(reinterpret_cast<char*>(scratch.get()) + (call % 5), cells, bytes, kind,
                           stream));
      MUST(cudaMemcpyAsync(cells + 512, scratch, bytes, kind, stream));
      test::absorb(stream, cells, cells + 512 + i);
    }
  });
  CHECK(count_cuts(stats, "cudaMemcpyAsync") <= 2);
  CHECK(stats.launches <= 30 * 6);
}

LAYER_TEST("a copy to or from the host has its bytes at once") {
  const Stats stats = compare_deferred(5, [&](unsigned* cells, unsigned call) {
    launch_chain(stream, cells, 4, call);
    unsigned value = 0;
    MUST(cudaMemcpyAsync(&value, cells, sizeof value, cudaMemcpyDefault, stream));
    launch_chain(stream, cells, 4, value);
    MUST(cudaMemcpyAsync(cells + 1, &value, sizeof value, cudaMemcpyDefault, stream));
    value = 0;
  });
  // An upload may join instead, with its value.
  CHECK(count_cuts(stats, "cudaMemcpyAsync") >= 5);
}

LAYER_TEST("a long run of memsets keeps its order") {
  compare_deferred(5, [&](unsigned* cells, unsigned call) {
    launch_chain(stream, cells, 3, call);
    for (unsigned i = 0; i < 100; ++i) {
      MUST(cudaMemsetAsync(cells + 1 + i, static_cast<int>(call + i), 400, stream));
    }
    test::absorb(stream, cells, cells + 50);
  });
}

LAYER_TEST("a bad or empty memset returns what it does eagerly", "[no-sanitizer]") {
  const test::Cells small(4);
  unsigned on_host = 0;
  const auto statuses = [&] {
    std::vector<cudaError_t> all;
    const std::vector<std::pair<void*, std::size_t>> ranges = {
        {small, 16},  {small, 0},   {small, 17}, {small + 3, 5}, {small, std::size_t{1} << 30U},
        {nullptr, 4}, {&on_host, 4}};
    for (const auto& [to, bytes] : ranges) {
      launch_chain(stream, cell, 2);
      all.push_back(cudaMemsetAsync(to, 0, bytes, stream));
      CHECK(cudaGetLastError() == all.back());
    }
    return all;
  };
  const std::vector<cudaError_t> expected = statuses();
  REQUIRE(expected[4] != cudaSuccess);
  capgraph::CapturedRegion region;
  for (int call = 0; call < 3; ++call) region.run(stream, [&] { CHECK(statuses() == expected); });
  CHECK(region.stats().launches > 0);
}

LAYER_TEST("a held memset's memory can be freed, and its address allocated again") {
  const Stats stats = compare_deferred(12, [&](unsigned* cells, unsigned call) {
    const std::size_t words = std::size_t{1} << (call % 3 * 8);
    const test::Cells scratch(words);
    launch_chain(stream, cells, 1);
    MUST(cudaMemsetAsync(scratch, static_cast<int>(call / 6), words * 4, stream));
    test::absorb(stream, cells, scratch + words - 1);
  });
  CHECK(count_cuts(stats, "cudaMemsetAsync") <= 1);
}

LAYER_TEST("a memset on another stream, or in a capture, isn't held") {
  const test::Stream blocking(cudaStreamDefault);
  compare_deferred(5, [&](unsigned* cells, unsigned call) {
    launch_chain(nullptr, cells, 4, call);
    MUST(cudaMemsetAsync(cells, static_cast<int>(call), 1, blocking));
    launch_chain(blocking, cells, 4, call);
    const capgraph::Graph graph =
        capgraph::capture(blocking, [&] { MUST(cudaMemsetAsync(cells, 9, 1, blocking)); });
    test::absorb(blocking, cells + 1, cells);
    graph.instantiate().launch(blocking);
  });
}
