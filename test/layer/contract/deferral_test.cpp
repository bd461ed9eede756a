// What a body may do on its own thread.

#include "layer/support/layer_rig.hpp"

#include <array>

using capgraph::Stats;
using test::after_chain;
using test::count_cuts;
using test::launch_chain;

LAYER_TEST("a plain body is sent in graphs, and only what changed is patched") {
  const Stats stats = compare_deferred(20, [&](unsigned* cells, unsigned call) {
    launch_chain(stream, cells, 1, call);
    launch_chain(stream, cells, 99);
  });
  CHECK(stats.launches_seen == 2000);
  CHECK(stats.launches_in_graphs >= 1995);
  CHECK(stats.launches <= 120);
  CHECK(stats.instantiations <= 10);
  CHECK(stats.patched_nodes < 200);
}

LAYER_TEST("a deferred kernel sees the count of clusters of its own grid") {
  const Stats stats = compare_deferred(20, [&](unsigned* cells, unsigned call) {
    for (unsigned i = 0; i < 4; ++i) test::count(stream, cells, 1 + (call * i % 7));
  });
  CHECK(stats.patched_nodes >= 10);
}

LAYER_TEST("CAPTURED works on the default streams, with blocking copies in the body") {
  cudaStream_t on = GENERATE(cudaStream_t{}, cudaStreamPerThread);
  unsigned expected = 0;
  const Stats stats = compare_deferred(10, [&](unsigned* cells, unsigned call) {
    if (call == 0) expected = 0;
    launch_chain(on, cells, 6, call);
    unsigned seen = 0;
    MUST(cudaMemcpy(&seen, cells, sizeof seen, cudaMemcpyDeviceToHost));
    CHECK(seen == (expected = after_chain(expected, 6, call)));
    MUST(cudaMemcpy(cells + 1, &call, sizeof call, cudaMemcpyHostToDevice));
  });
  CHECK(count_cuts(stats, "cudaMemcpy") == 10);

  cell.write({0});
  for (int i = 0; i < 3; ++i) {
    CAPTURED(on) { launch_chain(on, cell, 4); };
  }
  CHECK(cell.read() == after_chain(after_chain(after_chain(0, 4), 4), 4));
  CHECK_CONTAINS(capgraph::report(), "launches, ");
}

LAYER_TEST(
    "a body may wait for the device, allocate, copy pageable memory, and free in a destructor") {
  const Stats stats = compare_deferred(6, [&](unsigned* cells, unsigned call) {
    launch_chain(stream, cells, 4, call);
    MUST(cudaDeviceSynchronize());
    const test::Cells scratch;
    MUST(cudaMemcpyAsync(scratch, &call, sizeof call, cudaMemcpyHostToDevice, stream));
    launch_chain(stream, scratch, 3);
    test::absorb(stream, cells, scratch);
  });
  CHECK(count_cuts(stats, "cudaDeviceSynchronize") >= 6);
  CHECK(count_cuts(stats, "cudaFree") >= 5);  // A kernel's first launch isn't held.
}

LAYER_TEST("a pointer swap with a read-back every hundredth step counts every step") {
  capgraph::CapturedRegion region;
  unsigned* now = cell;
  unsigned* next = cell + 1;
  std::array<unsigned, 2> expected{};
  for (unsigned step = 0; step < 1000; ++step) {
    region.run(nullptr, [&] {
      test::absorb(nullptr, next, now);
      test::mix(nullptr, next, 1);
      std::swap(now, next);
      expected = {test::fold(test::fold(expected[1], expected[0]), 1), expected[0]};
      if (step % 100 == 99) REQUIRE(test::read_on(nullptr, now) == expected[0]);
    });
  }
  CHECK(now == cell.get());
  CHECK(region.stats().deferred_calls == 1000);
  CHECK(region.stats().launches >= 990);
}

LAYER_TEST("an upload that is skipped while the host's value is unchanged isn't lost") {
  unsigned uploaded = 0;
  compare_deferred(30, [&](unsigned* cells, unsigned call) {
    if (const unsigned wanted = 1 + (call / 7); wanted != uploaded) {
      uploaded = wanted;
      MUST(cudaMemcpyAsync(cells + 1, &uploaded, sizeof uploaded, cudaMemcpyHostToDevice, stream));
    }
    test::absorb(stream, cells, cells + 1);
    launch_chain(stream, cells, 2);
  });
}

LAYER_TEST("an event of the body can be waited for or queried outside it") {
  const test::Event event;
  const test::Stream other;
  capgraph::CapturedRegion region;
  unsigned expected = 0;
  for (unsigned call = 0; call < 9; ++call) {
    region.run(stream, [&] {
      launch_chain(stream, cell, 5, call);
      MUST(cudaEventRecord(event, stream));
      launch_chain(stream, cell + 1, 3);
    });
    if (call % 3 == 0) MUST(cudaEventSynchronize(event));
    if (call % 3 == 1) MUST(cudaStreamWaitEvent(other, event, 0));
    if (call % 3 == 2) {
      REQUIRE(test::eventually([&] { return cudaEventQuery(event) == cudaSuccess; }));
    }
    CHECK(test::read_on(other, cell) == (expected = after_chain(expected, 5, call)));
  }
  CHECK(region.stats().launches >= 16);
}

LAYER_TEST("a fork needn't be joined") {
  const bool joined = GENERATE(false, true);
  const test::Stream side;
  const test::Event event;
  compare_deferred(8, [&](unsigned* cells, unsigned call) {
    launch_chain(stream, cells + call, 4, call);
    test::order(stream, side, event);
    launch_chain(side, cells + call, 4);
    launch_chain(stream, cells + 20, 3);
    if (!joined) return;
    test::order(side, stream, event);
    test::absorb(stream, cells + 20, cells + call);
  });
}

LAYER_TEST("the legacy stream and a blocking stream keep their order") {
  const test::Stream blocking(cudaStreamDefault);
  const Stats stats = compare_deferred(5, [&](unsigned* cells, unsigned call) {
    launch_chain(blocking, cells, 3, call);
    launch_chain(nullptr, cells, 3, call + 10);
  });
  CHECK(count_cuts(stats, "a launch on another stream") == 5);
}

LAYER_TEST("a bad launch's error appears at that launch, and the others run") {
  compare_deferred(6, [&](unsigned* cells, unsigned call) {
    launch_chain(stream, cells, 3, call);
    const std::array<std::array<unsigned, 2>, 3> bad = {{{1, 4096}, {0, 1}, {1U << 31U, 1}}};
    test::mix(stream, cells, 1, bad.at(call % 3)[0], bad.at(call % 3)[1]);
    CHECK(cudaGetLastError() != cudaSuccess);
    launch_chain(stream, cells, 3);
  });
}

LAYER_TEST("a kernel's shared-memory limit can be raised and lowered between launches") {
  const auto* const kernel = reinterpret_cast<const void*>(test::product_kernel);
  const auto set_limit = [&](int bytes) {
    MUST(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
  };
  const Stats stats = compare_deferred(6, [&](unsigned* cells, unsigned call) {
    std::array<void*, 3> arguments = {static_cast<void*>(&cells), &call, &call};
    const auto launch = [&](std::size_t bytes) {
      return cudaLaunchKernel(kernel, 1, 1, arguments.data(), bytes, stream);
    };
    for (int i = 0; i < 4; ++i) {
      set_limit(60'000);
      MUST(launch(60'000));
    }
    set_limit(1'000);
    for (int i = 0; i < 4; ++i) MUST(launch(1'000));
    CHECK(launch(60'000) != cudaSuccess);
    cudaGetLastError();
  });
  // Setting the limit that it has already cuts nothing.
  CHECK(count_cuts(stats, "cudaFuncSetAttribute") == 6);
  set_limit(48 * 1024);
}

LAYER_TEST("a body that throws has its work so far done, once") {
  capgraph::CapturedRegion region;
  unsigned expected = 0;
  for (unsigned call = 0; call < 4; ++call) {
    CHECK_THROWS_AS(region.run(stream,
                               [&] {
                                 launch_chain(stream, cell, 5, call);
                                 throw std::logic_error("body");
                               }),
                    std::logic_error);
    expected = after_chain(expected, 5, call);
  }
  CHECK(cell.read() == expected);
  CHECK(region.stats().launches >= 4);
}

LAYER_TEST("kernels in an order that never repeats share a few executables") {
  const Stats stats = compare_deferred(300, [&](unsigned* cells, unsigned call) {
    unsigned bits = (call + 1) * 2654435761U;
    for (unsigned i = 0; i < 90 + (call % 20); ++i) {
      bits = (bits * 1664525) + 1013904223;
      bits >> 31U == 0 ? test::mix(stream, cells, bits) : test::product(stream, cells, bits, 3);
    }
  });
  CHECK(stats.launches_in_graphs * 100 > stats.launches_seen * 99);
  CHECK(stats.instantiations < 40);
}

LAYER_TEST("segments that differ and come back get an executable each") {
  const auto body = [&](unsigned* cells, unsigned) {
    for (unsigned layer = 0; layer < 6; ++layer) {
      launch_chain(stream, cells + layer, 8, layer * 100);
      MUST(cudaStreamSynchronize(stream));
    }
  };
  compare_deferred(8, body);
  capgraph::CapturedRegion region;
  for (unsigned call = 0; call < 8; ++call) region.run(stream, [&] { body(cell, call); });
  const Stats before = region.stats();
  region.run(stream, [&] { body(cell, 0); });
  CHECK(region.stats().launches == before.launches + 12);
  CHECK(region.stats().patched_nodes == before.patched_nodes);
}

LAYER_TEST("a stream for each request inherits the last one's executables") {
  const Stats stats = compare_deferred(40, [&](unsigned* cells, unsigned call) {
    const test::Stream own(call % 2 == 0 ? cudaStreamNonBlocking : cudaStreamDefault);
    launch_chain(own, cells, 8, call);
    MUST(cudaStreamSynchronize(own));
  });
  CHECK(stats.instantiations < 15);
}

LAYER_TEST("launches on a capturing stream pass through, whoever began the capture") {
  const test::Stream other;
  compare_deferred(4, [&](unsigned* cells, unsigned call) {
    launch_chain(stream, cells, 3, call);
    const capgraph::Graph graph = capgraph::capture(stream, [&] {
      launch_chain(stream, cells, 4);
      launch_chain(other, cells + 1, 3, call);
      launch_chain(stream, cells, 1);
    });
    CHECK(graph.node_count() == 5);
    graph.instantiate().launch(stream);
  });
}

LAYER_TEST("the layer's executables stay inside the memory limit") {
  const std::size_t limit = GENERATE(std::size_t{1'000'000}, std::size_t{0});
  const std::size_t before = capgraph::set_memory_limit(limit);
  const Stats stats =
      compare(40, [&](unsigned* cells, unsigned call) { launch_chain(stream, cells, 2 + call); });
  const std::string report = capgraph::report();
  capgraph::set_memory_limit(before);
  const std::size_t at = report.find("graphs, of about ");
  CHECK((stats.launches > 0) == (limit > 0));
  REQUIRE((at != std::string::npos) == (limit > 0));
  if (limit > 0) CHECK(std::stod(report.substr(at + 17)) <= 1.0);
}

LAYER_TEST("the report names the calls that cut segments, most frequent first") {
  capgraph::CapturedRegion region;
  for (unsigned call = 0; call < 6; ++call) {
    region.run(stream, [&] {
      launch_chain(stream, cell, 4);
      MUST(call % 3 == 0 ? cudaDeviceSynchronize() : cudaStreamSynchronize(stream));
    });
  }
  CHECK(region.stats().cuts.at(0).cause == "cudaStreamSynchronize");
  CHECK_CONTAINS(capgraph::report(),
                 "segments cut by: cudaStreamSynchronize (4), cudaDeviceSynchronize (2)");
  CHECK_CONTAINS(capgraph::report(), "deferred: 24 launches");
}

LAYER_TEST("an executable that was patched to other kernels is built anew once they have settled") {
  capgraph::CapturedRegion region;
  region.run(stream, [&] { test::product(stream, cell, 1, 1); });
  for (int call = 0; call < 2; ++call) region.run(stream, [&] { launch_chain(stream, cell, 3); });
  const auto instantiations_in = [&](unsigned calls) {
    const std::uint64_t before = region.stats().instantiations;
    for (unsigned call = 0; call < calls; ++call) {
      region.run(stream, [&] {
        for (unsigned i = 0; i < 3; ++i) test::product(stream, cell, i == 0 ? call : 1, calls);
      });
    }
    return region.stats().instantiations - before;
  };
  CHECK(instantiations_in(10) == 0);
  CHECK(instantiations_in(40) == 1);
  CHECK(instantiations_in(100) == 0);
}
