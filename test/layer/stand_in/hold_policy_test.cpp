// The policy, on a simulated host and GPU. No test here reads a clock.

#include "simulated_machine.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

using bench::LoopShape;
using test::SimulatedMachine;
using Way = SimulatedMachine::Way;

namespace {

double time_of(const LoopShape& loop, Way way, double noise = 0, unsigned milliseconds = 100,
               test::HostCosts host = {}) {
  return SimulatedMachine(way, noise, host).run(loop, milliseconds);
}

const LoopShape launch_bound{10, 10};
const LoopShape paced{5, 5, 100, 100};

}  // namespace

TEST_CASE("no generated loop is 5% slower than plain, and those that gain keep most of the gain") {
  const double noise = GENERATE(0.0, 0.2);
  int losers = 0;
  int winners = 0;
  for (std::uint32_t seed = 1; seed <= 300; ++seed) {
    LoopShape loop = bench::random_loop(seed);
    loop.threads = 1;
    const double plain = time_of(loop, Way::plain, noise);
    const double holding = time_of(loop, Way::always_holding, noise) / plain;
    const double by_policy = time_of(loop, Way::by_policy, noise) / plain;
    INFO(seed << ": " << loop.describe() << "; always holding takes " << holding << ", with noise "
              << noise);
    CHECK(by_policy <= 1.05);
    // What a pause costs a host that polls can't be measured, so the policy assumes the worst.
    if (holding < 0.9 && loop.wait != LoopShape::Wait::poll) CHECK(by_policy <= holding + 0.03);
    losers += holding > 1.2 ? 1 : 0;
    winners += holding < 0.9 ? 1 : 0;
  }
  CHECK(losers > 30);
  CHECK(winners > 30);
}

TEST_CASE("no generated loop is 5% slower for coming after others, and little gain is lost") {
  constexpr std::uint32_t loops = 600;
  double lost = 0;
  const bool is_slow = GENERATE(false, true);
  const test::HostCosts host = is_slow ? test::host_with_slow_launches(1.5) : test::HostCosts{};
  CAPTURE(is_slow);
  SimulatedMachine machine(Way::by_policy, 0.1, host);
  for (std::uint32_t seed = 1; seed <= loops; ++seed) {
    LoopShape loop = bench::random_loop(seed);
    loop.threads = 1;
    INFO(seed << ": " << loop.describe());
    const double plain = time_of(loop, Way::plain, 0.1, 100, host);
    const double by_policy = machine.run(loop, 100) / plain;
    CHECK(by_policy <= 1.05);
    lost += by_policy - std::min(time_of(loop, Way::always_holding, 0.1, 100, host) / plain, 1.0);
  }
  // The policy assumes a quick host, so it underrates some of what a slow one gains.
  CHECK(lost / loops < (is_slow ? 0.02 : 0.01));
}

TEST_CASE("a loop with long passes gets the quicker way too") {
  const unsigned launches = GENERATE(300U, 1000U, 8000U);
  const LoopShape loop{launches, launches, GENERATE(0U, 10U, 40U), GENERATE(0U, 8U, 40U)};
  INFO(loop.describe());
  CHECK(time_of(loop, Way::by_policy, 0.1, 2000) <=
        1.03 * std::min(time_of(loop, Way::plain, 0.1, 2000),
                        time_of(loop, Way::always_holding, 0.1, 2000)));
}

TEST_CASE("a loop that loses a little gives up, though its passes vary much in length") {
  const LoopShape loop{1, GENERATE(30U, 40U, 50U, 60U), 3, GENERATE(2U, 8U), GENERATE(0U, 20U)};
  const double noise = GENERATE(0.0, 0.1);
  INFO(loop.describe() << ", with noise " << noise);
  const double plain = time_of(loop, Way::plain, noise);
  CHECK(time_of(loop, Way::always_holding, noise) > 1.05 * plain);
  CHECK(time_of(loop, Way::by_policy, noise) <= 1.04 * plain);
}

TEST_CASE("a loop with a new thread for each pass gets the quicker way") {
  const unsigned launches = GENERATE(1U, 4U, 12U, 24U, 100U);
  LoopShape loop{launches, launches};
  loop.thread_for_each_pass = true;
  const double noise = GENERATE(0.0, 0.3);
  INFO(loop.describe() << ", with noise " << noise);
  CHECK(time_of(loop, Way::by_policy, noise) <=
        1.04 *
            std::min(time_of(loop, Way::plain, noise), time_of(loop, Way::always_holding, noise)));
}

TEST_CASE("a loop that gains only by graphs of one kernel keeps a large gain on a slow host") {
  const unsigned launches = GENERATE(20U, 60U, 100U, 150U, 300U, 1000U);
  const test::HostCosts host = test::host_with_slow_launches(GENERATE(1.0, 1.3, 1.7, 2.2));
  const auto time_by = [&](Way way) {
    SimulatedMachine machine(way, 0.2, host);
    machine.cut_at_each_launch();
    return machine.run({launches, launches}, 200);
  };
  CAPTURE(launches, host.plain_launch);
  CHECK(time_by(Way::always_holding) < 0.85 * time_by(Way::plain));
  CHECK(time_by(Way::by_policy) <= 1.03 * time_by(Way::always_holding));
}

TEST_CASE("a loop whose habits change is followed within about 100 ms") {
  SimulatedMachine machine(Way::by_policy, 0.1);
  for (int round = 0; round < 3; ++round) {
    machine.run(launch_bound, 500);
    CHECK_FALSE(machine.has_given_up());
    machine.run(paced, 120);
    CHECK(machine.has_given_up());
    machine.run(paced, 500);
    machine.run(launch_bound, 120);
    CHECK_FALSE(machine.has_given_up());
  }
}

TEST_CASE("a short loop that has given up makes few records, and a change is still followed") {
  SimulatedMachine machine(Way::by_policy, 0.1);
  const unsigned launches = GENERATE(2U, 5U, 12U);
  const LoopShape losing{launches, launches, 3, 3};
  machine.run(losing, 300);
  REQUIRE(machine.has_given_up());
  static_cast<void>(machine.take_records());
  const unsigned milliseconds = GENERATE(300U, 305U, 330U);
  machine.run(losing, milliseconds);
  // A pass that is watched has two.
  CHECK(machine.take_records() < losing.passes_in(milliseconds) / 2);
  machine.run(launch_bound, 120);
  CHECK_FALSE(machine.has_given_up());
}

TEST_CASE("a winning loop keeps its gain though the host stalls now and then") {
  const auto time_with_stalls = [](Way way) {
    SimulatedMachine machine(way, 0.3);
    double total = 0;
    for (int i = 0; i < 300; ++i) {
      total += machine.run({40, 40}, 2);
      machine.stall(i % 2 == 0 ? 300 : 3000);
    }
    return total;
  };
  CHECK(time_with_stalls(Way::always_holding) < 0.9 * time_with_stalls(Way::plain));
  CHECK(time_with_stalls(Way::by_policy) < 1.03 * time_with_stalls(Way::always_holding));
}

TEST_CASE("a loop that runs in short stretches isn't probed in each of them") {
  const auto time_in_stretches = [](Way way) {
    SimulatedMachine machine(way);
    double total = 0;
    for (int i = 0; i < 100; ++i) {
      total += machine.run({3, 3}, 3);
      machine.stall(100'000);
    }
    return total;
  };
  CHECK(time_in_stretches(Way::by_policy) <
        1.03 * std::min(time_in_stretches(Way::always_holding), time_in_stretches(Way::plain)));
}

TEST_CASE("a winning loop is held again, however long the program rests between its runs") {
  SimulatedMachine machine(Way::by_policy, 0.1);
  machine.run(paced, 100);
  REQUIRE(machine.has_given_up());
  LoopShape queued{200, 200};
  queued.wait = LoopShape::Wait::none;
  const double always_holding = time_of(queued, Way::always_holding, 0, 30);
  const int phase = GENERATE(0, 1, 2);
  for (int i = 0; i < 40; ++i) {
    machine.stall(
        std::array{600'000, 30'000, 200'000}.at(static_cast<std::size_t>((i + phase) % 3)));
    const double time = machine.run(queued, 30);
    INFO("run " << i);
    if (i >= 8) REQUIRE(time < 1.05 * always_holding);
  }
}

TEST_CASE("a host that is far ahead of the GPU goes on holding, whatever its sends cost") {
  using namespace std::chrono_literals;
  for (const bool far_ahead : {false, true}) {
    capgraph::detail::HoldPolicy policy;
    policy.end_warm_up();
    capgraph::detail::Record record;
    record.launches = record.steps = 100;
    record.in_graph = true;
    record.far_ahead = far_ahead;
    record.patching = 500us;
    bool always_held = true;
    for (int i = 0; i < 100 && always_held; ++i) {
      record.ended += 550us;
      policy.add(record);
      always_held = policy.holds();
    }
    CHECK(always_held == far_ahead);
  }
}

TEST_CASE("what the first use of a stream costs doesn't make a thread give up") {
  using namespace std::chrono_literals;
  for (const bool is_new : {false, true}) {
    capgraph::detail::HoldPolicy policy;
    policy.end_warm_up();
    capgraph::detail::Record record;
    record.launches = record.steps = 4;
    record.launching = 10us;
    record.ended = 1s;
    policy.add(record);
    record.is_new = is_new;
    record.preparing = 25ms;
    record.ended += 26ms;
    policy.add(record);
    CHECK(policy.has_given_up() != is_new);
  }
}

TEST_CASE("a program that launches little holds nothing") {
  LoopShape burst{170, 170};
  burst.passes = 1;
  CHECK(time_of(burst, Way::by_policy) == time_of(burst, Way::plain));
  CHECK(time_of(burst, Way::always_holding) != time_of(burst, Way::plain));
}
