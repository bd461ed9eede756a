#include "support/rig.hpp"

#include <thread>

using capgraph::CapturedRegion;
using capgraph::key;
using test::folded;
using test::mix;

CUDA_TEST("prepared keys replay from the first call, and outlast eviction") {
  capgraph::Options options = test::without_warm_up();
  options.max_graphs = 1;
  CapturedRegion region(options);
  for (unsigned value : {1U, 2U, 3U}) {
    region.prepare(stream, key(value), [&] { mix(stream, cell, value); });
  }
  CHECK(cell.read() == 0);
  capgraph::set_memory_limit(capgraph::set_memory_limit(0));
  for (unsigned value : {7U, 8U, 1U, 2U, 3U}) {
    region.run(stream, key(value), [&] { mix(stream, cell, value); });
  }
  CHECK(cell.read() == folded({7, 8, 1, 2, 3}));
  CHECK(region.stats().replays == 3);
  CHECK(region.stats().cached_graphs == 4);
}

CUDA_TEST("a frozen region replays its hits and never records") {
  CapturedRegion region(test::without_warm_up());
  const auto run = [&](unsigned value) {
    region.run(stream, key(value), [&] { mix(stream, cell, value); });
  };
  region.freeze();
  region.prepare(stream, key(1U), [&] { mix(stream, cell, 1); });
  for (const unsigned value : {1U, 2U, 2U, 1U}) run(value);
  region.run(stream, [&] { mix(stream, cell, 3); });
  CHECK(region.stats().captures == 1);
  CHECK(region.stats().eager_runs == 3);
  CHECK_CONTAINS(region.stats().last_reason, "frozen");
  region.thaw();
  run(2);
  CHECK(region.stats().captures == 2);
  CHECK(cell.read() == folded({1, 2, 2, 1, 3, 2}));
}

CUDA_TEST("invalidate drops one key, and preparing again replaces it", "[no-verify]") {
  CapturedRegion region;
  const auto prepare = [&](int name, unsigned value) {
    region.prepare(stream, key(name), [&] { mix(stream, cell, value); });
  };
  prepare(1, 1);
  prepare(2, 2);
  prepare(2, 5);
  CHECK(region.stats().cached_graphs == 2);
  CHECK(region.invalidate(key(1)));
  CHECK_FALSE(region.invalidate(key(1)));
  for (const int name : {1, 2}) region.run(stream, key(name), [&] { mix(stream, cell, 9); });
  CHECK(cell.read() == folded({9, 5}));
}

CUDA_TEST("prepare throws rather than run a body that it can't record") {
  CapturedRegion region;
  CHECK_ERROR(region.prepare(stream, key(),
                             [&] {
                               mix(stream, cell, 1);
                               test::check(cudaStreamSynchronize(stream));
                             }),
              "can't prepare");
  CHECK_THROWS_AS(region.prepare(stream, key(),
                                 [&] {
                                   mix(stream, cell, 1);
                                   throw std::logic_error("mine");
                                 }),
                  std::logic_error);
  CHECK_ERROR(region.prepare(nullptr, key(), [] {}), "legacy");
  CHECK_ERROR(region.prepare(stream, key(), [] {}), "no work");
  CHECK(cell.read() == 0);
  CHECK(region.stats().cached_graphs == 0);
}

CUDA_TEST("repeat does the work exactly count times, in few launches and at most three graphs") {
  CapturedRegion region;
  unsigned expected = 0;
  for (const int count : {0, 1, 2, 7, 9, 64, 65, 1000, 333}) {
    region.repeat(stream, count, key(), [&] { chain(cell, 2); });
    for (int i = 0; i < count; ++i) expected = test::fold(test::fold(expected, 1), 2);
    REQUIRE(cell.read() == expected);
  }
  CHECK(region.stats().cached_graphs == 3);
  CHECK(region.stats().eager_runs == 1);
  CHECK(region.stats().launches < 100);
  CHECK_ERROR(region.repeat(stream, -1, key(), [] {}), "count");
}

CUDA_TEST("repeat doesn't unroll a long body, and runs an unrecordable one eagerly") {
  CapturedRegion region;
  region.repeat(stream, 20, key(1), [&] { chain(cell + 1, 100); });
  CHECK(region.stats().cached_graphs == 1);
  region.repeat(stream, 5, key(2), [&] {
    mix(stream, cell, 1);
    cudaStreamSynchronize(stream);
  });
  CHECK(cell.read() == folded({1, 1, 1, 1, 1}));
  CHECK(region.stats().eager_runs == 6);
}

CUDA_TEST("repeat in a frozen region uses the graphs that it has") {
  CapturedRegion region;
  const auto body = [&] { mix(stream, cell, 1); };
  region.prepare(stream, key(), body);
  region.freeze();
  region.repeat(stream, 100, key(), body);
  CHECK(region.stats().replays == 100);
}

CUDA_TEST("repeat inside a capture records every pass") {
  CapturedRegion region;
  const capgraph::Graph graph = capgraph::capture(
      stream, [&] { region.repeat(stream, 3, key(), [&] { mix(stream, cell, 1); }); });
  graph.instantiate().launch(stream);
  CHECK(cell.read() == folded({1, 1, 1}));
}

CUDA_TEST("a key that is invalidated while it is recorded isn't cached", "[no-sanitizer]") {
  enum class How { invalidate, reset, reset_all, another_key };
  const How how = GENERATE(How::invalidate, How::reset, How::reset_all, How::another_key);
  const bool prepares = GENERATE(false, true);
  CapturedRegion region(test::without_warm_up());
  unsigned* buffer = cell;
  const auto swap_buffer = [&] {
    if (how != How::another_key) buffer = cell + 1;
    if (how == How::reset) return region.reset();
    if (how == How::reset_all) return capgraph::reset_all();
    region.invalidate(key(how == How::invalidate ? 1 : 2));
  };
  const auto interrupted = [&] {
    mix(stream, buffer, 1);
    std::thread(swap_buffer).join();
  };
  prepares ? region.prepare(stream, key(1), interrupted) : region.run(stream, key(1), interrupted);
  CHECK(region.stats().cached_graphs == (how == How::another_key ? 1 : 0));

  cell.write({0, 0});
  for (int i = 0; i < 2; ++i) region.run(stream, key(1), [&] { mix(stream, buffer, 1); });
  CHECK(cell.read(how == How::another_key ? 0 : 1) == folded({1, 1}));
  CHECK(region.stats().replays == (how == How::another_key ? 2 : 1));
}
