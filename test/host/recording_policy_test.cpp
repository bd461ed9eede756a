#include "region/policy/recording_policy.hpp"

#include <catch2/catch_test_macros.hpp>

#include <vector>

namespace {

using capgraph::key;
using capgraph::detail::RecordingPolicy;
using capgraph::detail::Subject;
using Verdict = RecordingPolicy::Verdict;

class Policy {
 public:
  Policy() { options.warmup_calls = 0; }

  Verdict ask(Subject subject) { return policy.admit(subject, options, false); }

  /// How many calls get `verdict` before one doesn't.
  int count(Verdict verdict, Subject subject) {
    int calls = 0;
    while (calls < 1000 && ask(subject) == verdict) ++calls;
    return calls;
  }

  RecordingPolicy policy;
  capgraph::Options options;
  const capgraph::Key first_key = key(1);
  const capgraph::Key second_key = key(2);
  const Subject unkeyed{1, nullptr};
  const Subject first{1, &first_key};
  const Subject second{1, &second_key};
};

}  // namespace

TEST_CASE_METHOD(Policy, "warm-ups count when they end, for each key and context") {
  options.warmup_calls = 2;
  for (int i = 0; i < 3; ++i) CHECK(ask(first) == Verdict::warm_up);
  policy.warmed_up(first);
  CHECK(ask(first) == Verdict::warm_up);
  policy.warmed_up(first);
  CHECK(ask(first) == Verdict::record);
  CHECK(ask(second) == Verdict::warm_up);
  CHECK(ask(unkeyed) == Verdict::warm_up);
  CHECK(ask({2, &first_key}) == Verdict::warm_up);
  CHECK(policy.admit(second, options, true) == Verdict::record);
}

TEST_CASE_METHOD(Policy, "a key that had a graph warms up again, and unkeyed calls don't") {
  options.warmup_calls = 1;
  for (const Subject subject : {first, unkeyed}) {
    ask(subject);
    policy.warmed_up(subject);
    policy.recorded(subject, true);
  }
  CHECK(ask(first) == Verdict::warm_up);
  CHECK(ask(unkeyed) == Verdict::record);
}

TEST_CASE_METHOD(Policy, "failures in a row double a key's pause, and a sound recording ends it") {
  options.max_backoff = 4;
  std::vector<int> pauses;
  for (int failures = 1; failures <= 5; ++failures) {
    CHECK(policy.failed(first, options) == failures);
    CHECK(ask(second) == Verdict::record);
    pauses.push_back(count(Verdict::back_off, first));
  }
  CHECK(pauses == std::vector{0, 1, 2, 4, 4});
  policy.recorded(first, false);
  CHECK(policy.failed(first, options) == 1);
}

TEST_CASE_METHOD(Policy, "wasted recordings back off until one leaves a graph") {
  for (int i = 0; i < 3; ++i) {
    policy.recorded(unkeyed, false);
    policy.wasted(unkeyed, options);
  }
  CHECK(count(Verdict::back_off, unkeyed) == 2);
  policy.recorded(unkeyed, true);
  policy.wasted(unkeyed, options);
  CHECK(ask(unkeyed) == Verdict::record);
}

TEST_CASE_METHOD(Policy, "executables that aren't used again stop the region, past an allowance") {
  const auto builds_allowed = [&](bool keyed) {
    policy.reset();
    int builds = 0;
    while (!policy.built(keyed, options)) ++builds;
    return builds;
  };
  CHECK(builds_allowed(true) == options.max_graphs);
  CHECK(builds_allowed(false) == options.max_graphs / 2);
  CHECK(policy.built(false, options));
  CHECK(ask(first) == Verdict::back_off);
}

TEST_CASE_METHOD(Policy, "two uses pay for an executable") {
  for (int i = 0; i < 1000; ++i) {
    REQUIRE_FALSE(policy.built(false, options));
    policy.reused();
    policy.reused();
  }
}

TEST_CASE_METHOD(Policy, "a long run of new keys is told from a warm-up, until a graph is used") {
  options.warmup_calls = 1;
  auto ask_new = [&, next = 0]() mutable {
    const capgraph::Key fresh = key(++next, "new");
    return ask({1, &fresh});
  };
  for (int i = 0; i < options.max_graphs; ++i) REQUIRE(ask_new() == Verdict::warm_up);
  CHECK(ask_new() == Verdict::warm_up_endlessly);
  policy.reused();
  CHECK(ask_new() == Verdict::warm_up);
}

TEST_CASE_METHOD(Policy, "a tape that keeps breaking is tried less often, and recording goes on") {
  for (int i = 0; i < 4; ++i) policy.tape_broke(options);
  CHECK(count(Verdict::record_without_tape, unkeyed) == 4);
  policy.tape_broke(options);
  policy.tape_held();
  CHECK(ask(unkeyed) == Verdict::record);
}

TEST_CASE_METHOD(Policy, "without retries, one failure stops every key until a reset") {
  options.retry_recording = false;
  CHECK(ask(first) == Verdict::record);
  policy.failed(first, options);
  CHECK(count(Verdict::back_off, second) == 1000);
  CHECK(policy.gave_up(options));
  policy.reset();
  CHECK(ask(first) == Verdict::record);
}
