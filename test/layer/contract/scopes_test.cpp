// Regions, keys, `Deferred` and the switches, under the layer.

#include "layer/support/layer_rig.hpp"

#include <optional>
#include <type_traits>

using capgraph::Stats;
using test::after_chain;
using test::launch_chain;

static_assert(!std::is_copy_constructible_v<capgraph::Deferred> &&
              !std::is_move_constructible_v<capgraph::Deferred>);
static_assert(std::is_nothrow_destructible_v<capgraph::Deferred>);

namespace {

/// Has the layer see each test kernel succeed, so that the next launch is held.
void introduce_kernels(cudaStream_t stream) {
  const test::Cells scratch;
  const capgraph::Deferred scope;
  launch_chain(stream, scratch, 1);
}

}  // namespace

LAYER_TEST("Options::defer = false records, as without the layer") {
  capgraph::Options options;
  options.defer = false;
  const Stats stats =
      compare(5, [&](unsigned* cells, unsigned call) { chain(cells, 4, call); }, options);
  CHECK(stats.deferred_calls == 0);
  CHECK(stats.eager_runs == 1);
  CHECK(stats.captures == 4);
}

LAYER_TEST("switched off", "[.]") {
  const Stats stats = compare(5, [&](unsigned* cells, unsigned call) { chain(cells, 4, call); });
  CHECK(stats.deferred_calls == 0);
  CHECK(stats.captures == (std::getenv("CAPGRAPH_DISABLE") == nullptr ? 4 : 0));
  CHECK(log.lines().empty());
  CHECK(capgraph_defer_begin() == 0);
  capgraph_defer_end();
}

LAYER_TEST("the environment can switch the layer off", "[no-sanitizer]") {
  test::pass_in_child("switched off", GENERATE("CAPGRAPH_DEFER=0", "CAPGRAPH_DISABLE=1"));
}

LAYER_TEST("with blocking launches", "[.]") {
  unsigned runs = 0;
  const Stats stats = compare(5, [&](unsigned* cells, unsigned call) {
    ++runs;
    launch_chain(stream, cells, 4, call);
    MUST(cudaStreamSynchronize(stream));
  });
  CHECK(runs == 10);
  CHECK(stats.launches + stats.captures + stats.failed_captures == 0);
  REQUIRE(log.lines().size() == 1);
  CHECK_CONTAINS(log.text(), "CUDA_LAUNCH_BLOCKING is set");
}

LAYER_TEST("CUDA_LAUNCH_BLOCKING stops deferring, and a body still runs once", "[no-sanitizer]") {
  test::pass_in_child("with blocking launches", "CUDA_LAUNCH_BLOCKING=1");
}

LAYER_TEST("a frozen region defers nothing, so it instantiates nothing") {
  capgraph::CapturedRegion region;
  region.freeze();
  for (int call = 0; call < 3; ++call) region.run(stream, [&] { launch_chain(stream, cell, 9); });
  CHECK(region.stats().eager_runs == 3);
  CHECK(region.stats().instantiations == 0);
}

LAYER_TEST("launch, parallel and nested regions are deferred with the rest") {
  capgraph::CapturedRegion inner;
  const Stats stats = compare_deferred(6, [&](unsigned* cells, unsigned call) {
    for (int i = 0; i < 4; ++i) {
      inner.run(stream, [&] { capgraph::launch(stream, {1, 1}, test::mix_kernel, cells, call); });
    }
    capgraph::parallel(stream, 2,
                       [&](cudaStream_t lane, int i) { launch_chain(lane, cells + i, 3); });
    test::absorb(stream, cells, cells + 1);
  });
  CHECK(stats.launches_seen == 6 * 11);
  CHECK(stats.launches_in_graphs >= 5 * 10);
  CHECK(inner.stats().deferred_calls == 48);
}

LAYER_TEST("a keyed body warms up deferred, and is then recorded and replayed") {
  const test::Stream side;
  const test::Event event;
  capgraph::CapturedRegion inner;
  const Stats stats = compare_keyed(
      8, [](unsigned) { return 1U; },
      [&](unsigned* cells, unsigned) {
        inner.run(stream, capgraph::key(cells), [&] { launch_chain(stream, cells, 5); });
        MUST(cudaMemsetAsync(cells + 1, 1, 4, stream));
        test::order(stream, side, event);
        launch_chain(side, cells + 1, 2);
        test::order(side, stream, event);
        capgraph::parallel(stream, 2,
                           [&](cudaStream_t lane, int i) { launch_chain(lane, cells + i, 2); });
      });
  CHECK(stats.deferred_calls == 1);
  CHECK(stats.captures == 1);
  CHECK(stats.replays == 6);
}

LAYER_TEST("a keyed body on the legacy stream stays deferred, and says so") {
  capgraph::CapturedRegion region;
  for (int call = 0; call < 5; ++call) {
    region.run(nullptr, capgraph::key(1), [&] { launch_chain(nullptr, cell, 4); });
  }
  CHECK(region.stats().deferred_calls == 5);
  CHECK_CONTAINS(log.text(), "stays deferred");
  CHECK(log.text().find("eagerly") == std::string::npos);
}

LAYER_TEST("a keyed body that a capture would change stays deferred, and says why") {
  const test::Stream side;
  const test::Event event;
  unsigned host = 7;
  using Case = std::pair<std::string, std::function<void(unsigned*)>>;
  const std::vector<Case> cases = {
      {"cudaStreamSynchronize", [&](unsigned*) { MUST(cudaStreamSynchronize(stream)); }},
      {"cudaMalloc", [](unsigned*) { const test::Cells scratch; }},
      {"pageable",
       [&](unsigned* cells) {
         MUST(cudaMemcpyAsync(cells + 1, &host, 4, cudaMemcpyHostToDevice, stream));
       }},
      {"wasn't forked", [](unsigned* cells) { launch_chain(nullptr, cells + 1, 1); }},
      {"capgraph::record_event", [&](unsigned*) { MUST(cudaEventRecord(event, stream)); }},
      {"from outside", [&](unsigned*) { MUST(cudaStreamWaitEvent(stream, event, 0)); }},
      {"never joined", [&](unsigned*) { test::order(stream, side, event); }},
      {"legacy stream",
       [&](unsigned*) {
         test::order(stream, nullptr, event);
         test::order(nullptr, stream, event);
       }},
      {"never joined", [&](unsigned* cells) {
         test::order(stream, side, event);
         launch_chain(side, cells + 1, 1);
       }}};
  const Case& chosen = cases.at(GENERATE(0U, 1U, 2U, 3U, 4U, 5U, 6U, 7U, 8U));
  unsigned runs = 0;
  const Stats stats = compare_keyed(
      6, [](unsigned) { return 1U; },
      [&](unsigned* cells, unsigned) {
        ++runs;
        launch_chain(stream, cells, 4);
        chosen.second(cells);
      });
  CHECK(runs == 12);
  CHECK(stats.deferred_calls == 6);
  CHECK(stats.captures + stats.failed_captures == 0);
  CHECK(stats.launches > 0);
  CHECK_CONTAINS(stats.last_reason, chosen.first);
  CHECK(log.lines().size() == 1);
}

LAYER_TEST("a keyed body's lazy set-up only delays its recording") {
  std::optional<test::Cells> lazy;
  capgraph::CapturedRegion region;
  for (int call = 0; call < 5; ++call) {
    region.run(stream, capgraph::key(), [&] {
      if (!lazy) lazy.emplace();
      launch_chain(stream, *lazy, 3);
    });
  }
  CHECK(region.stats().deferred_calls == 2);
  CHECK(region.stats().replays == 2);
  CHECK(log.lines().empty());
}

LAYER_TEST("Deferred covers a loop with a break, nests, and has a row in the report") {
  introduce_kernels(stream);
  const auto solve = [&] {
    const capgraph::Deferred scope;
    for (unsigned pass = 0;; ++pass) {
      const capgraph::Deferred inner;
      launch_chain(stream, cell, 1, pass + 1);
      if (pass == 199) break;
    }
    return scope.stats();
  };
  const Stats before = solve();
  CHECK(cell.read() == after_chain(0, 200));
  const Stats after = solve();
  CHECK(after.deferred_calls - before.deferred_calls == 1);
  CHECK(after.launches_in_graphs - before.launches_in_graphs == 200);
  CHECK(after.launches - before.launches < 10);
  CHECK_CONTAINS(capgraph::report(), "scopes_test.cpp");
}

LAYER_TEST("regions work inside Deferred, keyed and recorded ones too") {
  capgraph::Options recording;
  recording.defer = false;
  capgraph::CapturedRegion plain;
  capgraph::CapturedRegion keyed;
  capgraph::CapturedRegion recorded(recording);
  unsigned expected = 0;
  {
    const capgraph::Deferred scope;
    for (unsigned call = 0; call < 6; ++call) {
      launch_chain(stream, cell, 2, call);
      keyed.run(stream, capgraph::key(), [&] { launch_chain(stream, cell, 3); });
      plain.run(stream, [&] { launch_chain(stream, cell, 12, call); });
      recorded.run(stream, [&] { launch_chain(stream, cell, 2, call); });
      expected = after_chain(after_chain(after_chain(after_chain(expected, 2, call), 3), 12, call),
                             2, call);
    }
  }
  CHECK(cell.read() == expected);
  CHECK(keyed.stats().replays == 4);
  CHECK(plain.stats().launches > 0);
  CHECK(recorded.stats().captures == 5);
}

LAYER_TEST("Deferred scopes may end in any order") {
  introduce_kernels(stream);
  std::optional<capgraph::Deferred> first(std::in_place, capgraph::Place::here());
  std::optional<capgraph::Deferred> second(std::in_place, capgraph::Place::here());
  launch_chain(stream, cell, 2);
  first.reset();
  launch_chain(stream, cell, 2, 3);
  second.reset();
  CHECK(cell.read() == after_chain(0, 4));
  CHECK_CONTAINS(capgraph::report(), "4.0 to a graph");
}

LAYER_TEST("the layer keeps a share of a memory limit that regions have used up") {
  const std::size_t usual = capgraph::set_memory_limit(4'000'000);
  capgraph::CapturedRegion greedy;
  launch_chain(stream, cell, 1);
  for (int key = 0; key < 40; ++key) {
    greedy.prepare(stream, capgraph::key(key), [&] { launch_chain(stream, cell, 1); });
  }
  CHECK(greedy.stats().cached_bytes > 4'000'000);
  compare_deferred(4,
                   [&](unsigned* cells, unsigned call) { launch_chain(stream, cells, 3, call); });
  capgraph::set_memory_limit(usual);
}
