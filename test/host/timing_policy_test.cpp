#include "region/policy/timing_policy.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <functional>
#include <random>

using capgraph::detail::TimingPolicy;

namespace {

/// What each call of a made-up region costs, in microseconds.
struct Costs {
  std::function<double(int call)> recorded;
  std::function<double(int call)> eager;
  std::size_t nodes = 10;
  bool hidden = false;
  /// What the caller does before its next call, such as waiting for the graph.
  std::function<double(bool recorded)> afterwards = [](bool) { return 0; };
};

std::function<double(int)> always(double cost) {
  return [cost](int) { return cost; };
}

struct Outcome {
  int recordings = 0;
  int losses = 0;
  double microseconds = 0;
};

Outcome play(TimingPolicy& policy, int calls, const Costs& costs) {
  static TimingPolicy::Microseconds now{0};
  Outcome outcome;
  for (int call = 0; call < calls; ++call) {
    const TimingPolicy::Microseconds start = now;
    if (policy.round_is_open() && policy.end_round(now)) ++outcome.losses;
    const TimingPolicy::Turn turn = policy.next_turn();
    const bool records = turn == TimingPolicy::Turn::record;
    const TimingPolicy::Microseconds cost(records ? costs.recorded(call) : costs.eager(call));
    now += cost + TimingPolicy::Microseconds(costs.afterwards(records));
    outcome.microseconds += (now - start).count();
    if (turn == TimingPolicy::Turn::timed_eager) policy.ran_eagerly(start, cost);
    if (!records) continue;
    ++outcome.recordings;
    if (policy.recorded({cost, costs.nodes, costs.hidden, start})) ++outcome.losses;
  }
  return outcome;
}

}  // namespace

TEST_CASE("a region that records faster than anything launches is never tried eagerly") {
  TimingPolicy policy;
  CHECK(play(policy, 10'000, {always(15), always(35)}).recordings == 10'000);
}

TEST_CASE("a winner whose body has slow host code is seldom tried eagerly") {
  TimingPolicy policy;
  const Outcome outcome = play(policy, 10'000, {always(800), always(1000)});
  CHECK(outcome.losses == 0);
  CHECK(outcome.recordings > 9900);
}

TEST_CASE("a loser settles within a few percent of eager, however badly it loses") {
  const double ratio = GENERATE(1.2, 3.4, 500.0);
  TimingPolicy policy;
  const Costs costs{always(35 * ratio), always(35)};
  CHECK(play(policy, 200, costs).losses == 1);
  CHECK(play(policy, 200'000, costs).microseconds < 1.03 * 35 * 200'000);
}

TEST_CASE("eager calls that have something to set up don't make a loser look like a winner") {
  const int slow_calls = GENERATE(3, 6, 10, 20);
  int eager_calls = 0;
  TimingPolicy policy;
  const Costs costs{always(23), [&](int) { return ++eager_calls <= slow_calls ? 500 : 9; }, 3};
  CHECK(play(policy, 20'000, costs).recordings < 400);
}

TEST_CASE("a region loses if its call is quick, but the wait for its graph makes the loop slower") {
  TimingPolicy policy;
  const Costs costs{always(50), always(52), 12, false,
                    [](bool recorded) { return recorded ? 30 : 3; }};
  CHECK(play(policy, 200, costs).losses == 1);
  CHECK(play(policy, 100'000, costs).microseconds < 1.03 * 55 * 100'000);
}

TEST_CASE("what the caller does between calls doesn't make a winner give up") {
  std::mt19937 random(GENERATE(1U, 2U, 3U));
  const unsigned longest = GENERATE(10U, 50U, 500U, 50'000U);
  TimingPolicy policy;
  const Costs costs{always(30), always(50), 10, false,
                    [&](bool) { return static_cast<double>(random() % longest); }};
  CHECK(play(policy, 200'000, costs).losses == 0);
}

TEST_CASE("calls that take very long end a window, and a trial, early") {
  TimingPolicy policy;
  const Outcome outcome = play(policy, 2000, {always(180'000), always(350), 4});
  CHECK(outcome.recordings == 2 + 3);
  CHECK(outcome.losses == 1);
}

TEST_CASE("a region comes back once it wins again, and notices when it loses again") {
  TimingPolicy policy;
  for (int phase = 0; phase < 3; ++phase) {
    CHECK(play(policy, 300, {always(100), always(35)}).losses > 0);
    CHECK(play(policy, 1000, {always(15), always(35)}).recordings > 700);
  }
}

TEST_CASE("noise doesn't make a winner give up") {
  std::mt19937 random(GENERATE(1U, 2U, 3U));
  // One call in ten, of either kind, is held up for a millisecond.
  const auto noisy = [&](double cost) {
    return [&, cost](int) { return cost + (random() % 10 == 0 ? 1000 : 0); };
  };
  TimingPolicy policy;
  const Outcome outcome = play(policy, 200'000, {noisy(25), noisy(35)});
  CHECK(outcome.losses == 0);
  CHECK(outcome.recordings > 180'000);
}

TEST_CASE("work that has a period doesn't make a winner give up") {
  const int period = GENERATE(2, 3, 4, 5, 8);
  const int phase = GENERATE(0, 1, 2, 3);
  const auto uneven = [&](double cost) {
    return [&, cost](int call) { return cost * ((call + phase) % period == 0 ? 20 : 1); };
  };
  TimingPolicy policy;
  CHECK(play(policy, 20'000, {uneven(25), uneven(35)}).losses == 0);
}

TEST_CASE("a slow recording doesn't count while the GPU is busy with earlier work") {
  TimingPolicy policy;
  const Outcome outcome = play(policy, 10'000, {always(5000), always(35), 10, true});
  CHECK(outcome.losses == 0);
  CHECK(outcome.recordings > 9000);
}

TEST_CASE("one node runs eagerly whatever it costs, until the body grows or is reset") {
  TimingPolicy policy;
  const Costs one{always(1), always(3), 1};
  CHECK(play(policy, 1000, one).recordings == 128 + 3);
  CHECK(play(policy, 1000, {always(15), always(35)}).recordings > 700);
  CHECK(play(policy, 300, one).losses == 1);
  policy.reset();
  CHECK(play(policy, 128, one).recordings == 128);
}

TEST_CASE("a trial goes on after its timed call has thrown") {
  TimingPolicy policy;
  const Costs costs{always(100), always(35)};
  play(policy, 128, costs);
  REQUIRE(policy.in_trial());
  while (policy.next_turn() != TimingPolicy::Turn::timed_eager) {
  }
  CHECK(play(policy, 50, costs).losses == 1);
}
