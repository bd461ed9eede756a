// What keeps the layer's costs from growing with a process's history, or with calls that change
// nothing.

#include "call_driver.hpp"
#include "layer/driver/thread_count.hpp"
#include "layer/hold/active_set.hpp"
#include "layer/send/build_budget.hpp"
#include "layer/trip/read_habits.hpp"
#include "stand_in/stand_in.hpp"

#include <functional>
#include <memory>
#include <thread>

using capgraph::detail::ActiveSet;
using capgraph::detail::BuildBudget;
using capgraph::detail::ReadHabits;
using capgraph::detail::Reads;
using capgraph::detail::Record;
using capgraph::detail::ThreadCount;
using namespace std::chrono_literals;

TEST_CASE("only the active members of a set are visited") {
  const auto set = std::make_unique<ActiveSet<int>>();
  std::vector<int> numbers(1000);
  for (int& number : numbers) number = static_cast<int>(set->add(number));
  for (const std::size_t place : {3U, 64U, 65U, 999U, 3U}) set->activate(place);
  set->deactivate(64);
  std::vector<int> visited;
  set->for_each_active([&](int number) { visited.push_back(number); });
  CHECK(visited == std::vector{3, 65, 999});
}

TEST_CASE("threads are counted while they are inside, though they outnumber the flags") {
  ThreadCount count;
  const std::function<void(int)> enter_on_more_threads = [&](int inside) {
    const auto is_inside = [&](int n) { return count.exceeds(n - 1) && !count.exceeds(n); };
    CHECK(is_inside(inside));
    if (inside > static_cast<int>(ThreadCount::flag_count) + 10) return;
    std::thread([&] {
      const ThreadCount::Entry entry = count.enter();
      enter_on_more_threads(inside + 1);
      count.leave(entry);
    }).join();
    CHECK(is_inside(inside));
  };
  enter_on_more_threads(0);
}

TEST_CASE("each of a loop's many waits gets its habitual read") {
  ReadHabits habits;
  constexpr std::uintptr_t waits = 30;
  std::uintptr_t fetched = 0;
  for (int pass = 0; pass < 3; ++pass) {
    for (std::uintptr_t wait = 1; wait <= waits; ++wait) {
      const Reads reads = habits.begin_wait(capgraph::detail::to_pointer(wait * 256), false);
      fetched += reads.count == 1 && reads.ranges[0].begin == wait ? 1 : 0;
      habits.note_read({wait, 4});
    }
  }
  CHECK(fetched == waits);
}

TEST_CASE("graphs that only save patches leave time for segments that have no graph") {
  BuildBudget budget;
  int spares = 0;
  for (; budget.allows({16, false, true}, 1s); ++spares) budget.pay_for_build(16, true);
  CHECK(spares == 5);
  int others = 0;
  for (; budget.allows({16, false}, 1s); ++others) budget.pay_for_build(16, false);
  CHECK(others == 8);
}

TEST_CASE("after a graph that was in use is evicted, only builds that would evict another pause") {
  BuildBudget budget;
  const BuildBudget::Build first{16, true, false, true};
  const BuildBudget::Build spare{16, true, true, true};
  budget.note_eviction(1s, 2s);
  CHECK(budget.allows(spare, 2s));
  budget.note_eviction(3s - 1ms, 3s);
  CHECK(budget.allows({16, true}, 3s));
  CHECK_FALSE(budget.allows(first, 3s + 9ms));
  CHECK(budget.allows(first, 3s + 10ms));
  CHECK_FALSE(budget.allows(spare, 3s + 199ms));
  CHECK(budget.allows(spare, 3s + 200ms));
}

TEST_CASE("graphs that never pay get a small share of the time, and savings buy more") {
  BuildBudget budget;
  const auto count_builds = [&](bool known_loop, std::chrono::nanoseconds now) {
    int builds = 0;
    for (; budget.allows({16, known_loop}, now); ++builds) budget.pay_for_build(16, false);
    return builds;
  };
  CHECK(count_builds(false, 1s) == 15);
  CHECK(count_builds(false, 1s + 100ms) == 10);
  CHECK(count_builds(false, 1h) == 15);

  Record sent;
  sent.steps = 101;
  budget.add_savings(sent, false);
  CHECK(count_builds(false, 1h) == 0);
  sent.in_graph = true;
  for (int i = 0; i < 10; ++i) budget.add_savings(sent, false);
  CHECK(count_builds(false, 1h) == 11);
  CHECK(count_builds(true, 1h) == 300);
  budget.begin_loop(1h);
  CHECK(count_builds(true, 1h) == 300);
  budget.begin_loop(1h + 100ms);
  CHECK(count_builds(true, 1h) == 0);

  budget.refill();
  for (int i = 0; i < 1000; ++i) budget.add_savings(sent, false);
  CHECK(count_builds(false, 1h) == 51);

  budget.refill();
  budget.pay_for_stall(1ms);
  CHECK(count_builds(false, 1h) == 5);
  budget.refill();
  budget.pay_for_stall(10s);
  CHECK(count_builds(true, 1h) == 285);
}

LAYER_TEST("setting a device's limit drops the graphs only if that changes it") {
  const auto instantiations_after = [&](std::size_t stack_size) {
    MUST(CALL_DRIVER(cuCtxSetLimit, CU_LIMIT_STACK_SIZE, stack_size));
    capgraph::CapturedRegion region;
    for (int call = 0; call < 3; ++call) {
      region.run(stream, [&] { test::launch_chain(stream, cell, 1); });
    }
    return region.stats().instantiations;
  };
  CHECK(instantiations_after(2048) == 1);
  CHECK(instantiations_after(2048) == 0);
  CHECK(instantiations_after(4096) == 1);
}

LAYER_TEST("a limit on shared memory stops only the launches that exceed it from being held") {
  const auto* const kernel = reinterpret_cast<const void*>(test::mix_kernel);
  const auto is_held_under = [&](int limit, std::size_t bytes) {
    MUST(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, limit));
    unsigned* target = cell;
    unsigned value = 1;
    std::array<void*, 2> arguments = {static_cast<void*>(&target), &value};
    capgraph::CapturedRegion region;
    cudaError_t status = cudaSuccess;
    region.run(stream,
               [&] { status = cudaLaunchKernel(kernel, 1, 5, arguments.data(), bytes, stream); });
    CHECK((status == cudaSuccess) == (bytes <= static_cast<std::size_t>(limit)));
    cudaGetLastError();
    return region.stats().launches_in_graphs == 1;
  };
  CHECK_FALSE(is_held_under(60'000, 60'000));
  CHECK(is_held_under(70'000, 60'000));
  CHECK(is_held_under(55'000, 55'000));
  CHECK_FALSE(is_held_under(54'000, 55'000));
  CHECK_FALSE(is_held_under(60'000, 60'000));
}
