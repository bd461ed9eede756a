#include "support/rig.hpp"

using capgraph::CapturedRegion;
using capgraph::key;
using capgraph::Options;
using capgraph::Stats;
using test::folded;
using test::mix;

CUDA_TEST("a region warms up, instantiates once, and then updates") {
  Options options;
  options.warmup_calls = GENERATE(0, 1, 3);
  const auto eager = static_cast<unsigned>(options.warmup_calls);
  const Stats stats =
      compare(10, [&](unsigned* cells, unsigned call) { chain(cells, 4, call); }, options);
  CHECK(stats.calls == 10);
  CHECK(stats.eager_runs == eager);
  CHECK(stats.captures == 10 - eager);
  CHECK(stats.launches == 10 - eager);
  CHECK(stats.instantiations == 1);
  CHECK(stats.updates == 9 - eager);
  CHECK(stats.last_reason.empty());
  CHECK(log.lines().empty());
}

CUDA_TEST("the macro is one statement, with a region for each call site and any of its arguments",
          "[no-verify]") {
  std::string recorded;
  const auto step = [&](unsigned value) {
    recorded += capgraph::is_capturing(stream) ? 'r' : 'e';
    mix(stream, cell, value);
  };
  capgraph::reset_all();
  for (unsigned i = 0; i < 3; ++i) {
    // clang-format off
    if (i < 5) CAPTURED(stream) { step(i); }; else FAIL();
    // clang-format on
    CAPTURED(stream, key(1)) { step(7); };
    CAPGRAPH_CAPTURED(stream, test::without_warm_up()) { step(8); };
    CAPTURED(stream, key(1, "a"), test::without_warm_up()) { step(9); };
  }
  CHECK(recorded ==
        "eerr"
        "rrr"
        "rr");
  CHECK(cell.read() == folded({0, 7, 8, 9, 1, 7, 8, 9, 2, 7, 8, 9}));
}

CUDA_TEST(
    "the kernel, its grid and a copy's or memset's size may change without a new executable") {
  const Stats stats = compare(12, [&](unsigned* cells, unsigned call) {
    call % 2 == 0 ? mix(stream, cells, call, call + 1, 32 * (call + 1))
                  : test::product(stream, cells, call, 3);
    cudaMemsetAsync(cells + 100, static_cast<int>(call), 50 - call, stream);
    cudaMemcpyAsync(cells + 200 + (20 * call), cells + 100, 4 * (call + 1),
                    cudaMemcpyDeviceToDevice, stream);
  });
  CHECK(stats.instantiations == 1);
  CHECK(stats.updates == 10);
}

CUDA_TEST("shapes in rotation are each instantiated once") {
  const Stats stats =
      compare(81, [&](unsigned* cells, unsigned call) { chain(cells, 1 + (call % 8), call); });
  CHECK(stats.instantiations == 8);
  CHECK(stats.updates == 72);
  CHECK(stats.cached_graphs == 8);
}

CUDA_TEST("a larger cache takes a longer rotation without backing off") {
  Options options;
  options.max_graphs = 256;
  CHECK(compare(
            97, [&](unsigned* cells, unsigned call) { chain(cells, 1 + (call % 48)); }, options)
            .updates == 48);
  CHECK(log.lines().empty());
}

CUDA_TEST("a change of cluster dimensions gets an executable of its own") {
  test::skip_without_clusters();
  Options options;
  options.tape = GENERATE(false, true);
  const Stats stats = compare(
      13,
      [&](unsigned* cells, unsigned call) {
        capgraph::LaunchConfig config(8, 1);
        if (call % 3 > 0) config.cluster(2 * (call % 3));
        capgraph::launch(stream, config, test::mix_kernel, cells, call);
      },
      options);
  CHECK(stats.instantiations == 3);
  CHECK(stats.updates == 9);
}

CUDA_TEST("a keyed hit skips the body, and each key warms up by itself", "[no-verify]") {
  unsigned runs = 0;
  const Stats stats = compare_keyed(
      30, [](unsigned call) { return call % 3; },
      [&](unsigned* cells, unsigned value) {
        ++runs;
        chain(cells, 2, value);
      });
  CHECK(runs == 30 + 6);
  CHECK(stats.eager_runs == 3);
  CHECK(stats.instantiations == 3);
  CHECK(stats.replays == 24);
}

CUDA_TEST("an unkeyed call doesn't update a key's executable") {
  CapturedRegion region(test::without_warm_up());
  for (unsigned i = 0; i < 3; ++i) {
    region.run(stream, key(), [&] { mix(stream, cell, 9); });
    region.run(stream, [&] { mix(stream, cell, i); });
  }
  CHECK(cell.read() == folded({9, 0, 9, 1, 9, 2}));
  CHECK(region.stats().replays == 2);
}

CUDA_TEST("the least recently used key is evicted, gives up its executable, and warms up again") {
  Options options;
  options.max_graphs = 2;
  const std::vector<unsigned> keys = {1, 1, 2, 2, 1, 3, 3, 1, 3, 2};
  const Stats stats = compare_keyed(
      10, [&](unsigned call) { return keys[call]; },
      [&](unsigned* cells, unsigned value) { chain(cells, 2, value); }, options);
  CHECK(stats.evictions == 1);
  CHECK(stats.instantiations == 2);
  CHECK(stats.updates == 1);
  CHECK(stats.replays == 3);
  CHECK(stats.eager_runs == 4);
  CHECK(stats.cached_graphs == 2);
}

CUDA_TEST("the process-wide limit evicts the oldest graph of any region") {
  capgraph::reset_all();
  CapturedRegion first(test::without_warm_up());
  CapturedRegion second(test::without_warm_up());
  const auto run = [&](CapturedRegion& region, unsigned value) {
    region.run(stream, key(value), [&] { mix(stream, cell, value); });
  };
  run(first, 1);
  const std::size_t previous = capgraph::set_memory_limit(2 * first.stats().cached_bytes);
  run(second, 2);
  run(first, 1);
  run(first, 3);
  CHECK(first.stats().cached_graphs == 2);
  CHECK(second.stats().evictions == 1);

  capgraph::set_memory_limit(0);
  CHECK(first.stats().cached_graphs == 0);
  for (int i = 0; i < 100; ++i) first.run(stream, [&] { mix(stream, cell + 1, 1); });
  CHECK(first.stats().cached_graphs == 0);
  CHECK_CONTAINS(log.text(), "set_memory_limit");
  capgraph::set_memory_limit(previous);
  CHECK(cell.read() == folded({1, 2, 1, 3}));
}

CUDA_TEST("shapes that never repeat go eager, and the region comes back when they settle") {
  CapturedRegion region;
  const auto run = [&](unsigned length) { region.run(stream, [&] { chain(cell, length); }); };
  for (unsigned length = 1; length <= 300; ++length) run(length);
  CHECK(region.stats().instantiations < 45);
  REQUIRE(log.lines().size() == 1);
  CHECK_CONTAINS(log.text(), "shape keeps changing");

  for (int i = 0; i < 300; ++i) run(301);
  const Stats settled = region.stats();
  for (int i = 0; i < 10; ++i) run(301);
  CHECK(region.stats().updates == settled.updates + 10);
}

CUDA_TEST("keys that never repeat go eager") {
  Options options;
  options.warmup_calls = GENERATE(0, 1);
  const Stats stats = compare_keyed(
      1000, [](unsigned call) { return call; },
      [&](unsigned* cells, unsigned value) { mix(stream, cells, value); }, options);
  CHECK(stats.captures <= (options.warmup_calls == 0 ? 80 : 0));
  CHECK(stats.cached_graphs <= 64);
  CHECK(log.lines().size() == 1);
  CHECK_CONTAINS(log.text(), "keys");
}

CUDA_TEST("reset drops the graphs and keeps the counters") {
  CapturedRegion region;
  const bool all = GENERATE(false, true);
  for (int i = 0; i < 6; ++i) {
    if (i == 3) {
      all ? capgraph::reset_all() : region.reset();
      CHECK(region.stats().cached_graphs == 0);
    }
    region.run(stream, key(), [&] { mix(stream, cell, 1); });
  }
  CHECK(cell.read() == folded({1, 1, 1, 1, 1, 1}));
  CHECK(region.stats().eager_runs == 2);
  CHECK(region.stats().replays == 2);
}

CUDA_TEST("a region keeps its graphs when it is moved") {
  const auto body = [&] { mix(stream, cell, 1); };
  CapturedRegion region(test::without_warm_up());
  region.run(stream, key(), body);
  CapturedRegion moved = std::move(region);
  moved.run(stream, key(), body);
  CHECK(moved.stats().replays == 1);
  CHECK_ERROR(region.run(stream, body), "moved from");  // NOLINT(bugprone-use-after-move)
  CHECK(cell.read() == folded({1, 1}));
}

CUDA_TEST("an empty recording launches nothing, and is never cached under a key") {
  const test::Stream elsewhere;
  const Stats stats = compare_keyed(
      6, [](unsigned) { return 1U; },
      [&](unsigned* cells, unsigned value) { mix(elsewhere, cells, value); });
  CHECK(stats.captures == 3);  // It backs off.
  CHECK(stats.launches == 0);
  CHECK_CONTAINS(log.text(), "no work on the region's stream");
}

CUDA_TEST("a region inside a region becomes part of the outer graph") {
  CapturedRegion inner;
  CapturedRegion outer(test::without_warm_up());
  for (unsigned i = 0; i < 3; ++i) {
    outer.run(stream, [&] {
      mix(stream, cell, 7);
      inner.run(stream, key(), [&] { mix(stream, cell, i); });
    });
  }
  CHECK(cell.read() == folded({7, 0, 7, 1, 7, 2}));
  CHECK(outer.stats().launches == 3);
  CHECK(inner.stats().captures == 0);
  CHECK(log.lines().empty());
}

CUDA_TEST("a cached key runs its body inside someone else's capture") {
  CapturedRegion region(test::without_warm_up());
  const auto run = [&] { region.run(stream, key(), [&] { mix(stream, cell, 4); }); };
  run();
  cudaGraph_t raw = nullptr;
  test::check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  run();
  test::check(cudaStreamEndCapture(stream, &raw));
  CHECK(cell.read() == 4);
  capgraph::Graph::adopt(raw).instantiate().launch(stream);
  CHECK(cell.read() == folded({4, 4}));
  CHECK(region.stats().replays == 0);
}

CUDA_TEST("a region on another stream leaves this thread's capture intact") {
  const test::Stream other;
  CapturedRegion region(test::without_warm_up());
  const auto run = [&](unsigned length) {
    region.run(other, [&] {
      for (unsigned i = 0; i < length; ++i) mix(other, cell, length);
    });
  };
  CHECK(capgraph::try_capture(stream, [&] { run(1); }));
  CHECK(region.stats().eager_runs == 1);

  cudaGraph_t raw = nullptr;
  test::check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  run(2);
  CHECK(cudaStreamEndCapture(stream, &raw) == cudaSuccess);
  CHECK(capgraph::Graph::adopt(raw));
  CHECK(cell.read() == folded({1, 2, 2}));
}

CUDA_TEST("a region may call itself") {
  CapturedRegion region;
  const std::function<void(unsigned)> descend = [&](unsigned depth) {
    region.run(stream, key(depth), [&] {
      mix(stream, cell, depth);
      if (depth > 1) descend(depth - 1);
    });
  };
  for (int i = 0; i < 3; ++i) descend(3);
  CHECK(cell.read() == folded({3, 2, 1, 3, 2, 1, 3, 2, 1}));
  CHECK(region.stats().replays == 1);
}

CUDA_TEST("a body may reset its own region") {
  CapturedRegion region(test::without_warm_up());
  for (unsigned i = 0; i < 3; ++i) {
    region.run(stream, [&] {
      mix(stream, cell, i);
      capgraph::reset_all();
    });
  }
  CHECK(cell.read() == folded({0, 1, 2}));
  CHECK(region.stats().launches == 3);
}

CUDA_TEST("without the layer, a region records whatever Options::defer says") {
  capgraph::Options options;
  options.defer = GENERATE(false, true);
  const capgraph::Stats stats =
      compare(4, [&](unsigned* cells, unsigned call) { chain(cells, 3, call); }, options);
  CHECK(stats.captures == 3);
  CHECK(stats.deferred_calls + stats.launches_seen == 0);
}
