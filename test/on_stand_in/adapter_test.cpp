// The decisions that the library makes for TorchFunction, with an adapter that needs no LibTorch.

#include "support/rig.hpp"

#include <capgraph/detail/adapter.hpp>

#include <thread>

namespace {

using capgraph::detail::AdapterGraph;
using capgraph::detail::AdapterRecording;
using capgraph::detail::AdapterRegion;
using capgraph::detail::Observation;

struct EmptyGraph : AdapterGraph {
  capgraph::Graph graph;
};

/// Notes each step as a letter: eager, warm-up, trial, record, upload and launch.
class Script final : public capgraph::detail::AdapterCall {
 public:
  explicit Script(cudaStream_t on, const capgraph::Options& options = {})
      : region(options, capgraph::Place::here()) {
    stream = on;
  }

  /// Each character of `keys` is a call.
  /// @returns their steps.
  std::string calls(std::string_view keys) {
    steps_.clear();
    for (std::size_t i = 0; i < keys.size(); ++i) {
      key = keys.substr(i, 1);
      region.run(*this);
    }
    return steps_;
  }

  std::string prepare(std::string_view prepared) {
    steps_.clear();
    key = prepared;
    region.prepare(*this);
    return steps_;
  }

  AdapterRegion region;
  std::string warm_up_obstacle;
  std::string recording_failure;
  bool changes_state = false;
  std::uint64_t digest = 0;
  std::uint64_t drift = 0;
  Fit fit;
  std::function<void()> inside = [] {};

 private:
  Observation step(char letter, const std::string& found = "") {
    steps_ += letter;
    inside();
    return {found, digest += drift};
  }

  void run() override { step('e'); }
  Observation run_observed() override { return step('w', warm_up_obstacle); }
  Observation rehearse() override { return step('t', warm_up_obstacle); }
  void launch(AdapterGraph& /*graph*/) override { steps_ += 'l'; }
  void upload(AdapterGraph& /*graph*/) override { steps_ += 'u'; }
  [[nodiscard]] Fit check(const AdapterGraph& /*graph*/) const override { return fit; }

  AdapterRecording record(const Observation& /*warm_up*/, bool /*verifying*/) override {
    AdapterRecording recording{nullptr, nullptr, step('r', recording_failure), true, changes_state};
    if (recording_failure.empty()) {
      const auto made = std::make_shared<EmptyGraph>();
      made->graph = capgraph::capture(stream, [] {});
      recording.nodes = made->graph.get();
      recording.graph = made;
    }
    return recording;
  }

  std::string steps_;
};

capgraph::Options with_max_graphs(int count) {
  capgraph::Options options;
  options.max_graphs = count;
  return options;
}

}  // namespace

CUDA_TEST("an adapter warms each key up, records it, and then replays it") {
  Script script(stream);
  CHECK(script.calls("abaabb") == "wwrllrll");
  const capgraph::Stats stats = script.region.stats();
  CHECK(stats.calls == 6);
  CHECK(stats.eager_runs + stats.deferred_calls == 2);
  CHECK(stats.launches == 4);
  CHECK(stats.replays == 2);
  CHECK(stats.cached_graphs == 2);
  CHECK_CONTAINS(capgraph::report(), "adapter_test.cpp");
  capgraph::reset_all();
  CHECK(script.calls("aa") == "wrl");
  CHECK(log.lines().empty());
}

CUDA_TEST("an adapter's thread records only what it has warmed up itself") {
  Script script(stream);
  std::thread([&] { script.calls("a"); }).join();
  CHECK(script.calls("aaa") == "wrll");
}

CUDA_TEST("an adapter backs off from a lasting obstacle, warns once, and recovers") {
  Script script(stream);
  script.warm_up_obstacle = "it waits.";
  CHECK(script.calls("aaaaaaaaaaaa") == "wweweeweeeew");
  REQUIRE(log.lines().size() == 1);
  CHECK_CONTAINS(log.text(), "running eagerly: it waits.");
  script.warm_up_obstacle.clear();
  CHECK(script.calls("aaaaaaaaaaaa") == "eeeeeeeewwrll");
}

CUDA_TEST("an adapter warns at once of arguments that rule a graph out, and only once") {
  Script script(stream);
  script.obstacle = "the first reason.";
  CHECK(script.calls("a") == "e");
  CHECK_CONTAINS(log.text(), "running eagerly: the first reason.");
  script.obstacle = "the second reason.";
  CHECK(script.calls("aaa") == "eee");
  CHECK(log.lines().size() == 1);
  CHECK(script.region.stats().last_reason == "the second reason.");
}

CUDA_TEST("an adapter doesn't record while an error is pending, and names the error") {
  Script script(stream);
  script.calls("a");
  REQUIRE(cudaSetDevice(-1) == cudaErrorInvalidDevice);
  CHECK(script.calls("a") == "e");
  CHECK_CONTAINS(script.region.stats().last_reason, cudaGetErrorString(cudaErrorInvalidDevice));
  CHECK_ERROR(script.prepare("b"), "can't prepare: a CUDA error from before the call is pending");
  CHECK(cudaGetLastError() == cudaErrorInvalidDevice);
  CHECK(log.lines().empty());
}

CUDA_TEST("an adapter launches a recording that differs from its warm-up once only") {
  Script script(stream);
  script.drift = 1;
  CHECK(script.calls("aaaaaaa") == "wrlwweww");
  CHECK(script.region.stats().cached_graphs == 0);
  CHECK_CONTAINS(log.text(), "different work");
}

CUDA_TEST("an adapter's failed recording is made up for, unless the callable kept its results") {
  Script script(stream);
  script.recording_failure = "it broke.";
  CHECK(script.calls("aa") == "wre");
  CHECK(script.region.stats().failed_captures == 1);
  CHECK_CONTAINS(log.text(), "ran twice");
  script.changes_state = true;
  CHECK_ERROR(script.calls("bb"), "hold no values");
}

CUDA_TEST("an adapter drops a stale graph, and keeps one that only doesn't suit a call") {
  Script script(stream);
  script.calls("aa");
  script.fit = {"not these arguments.", false};
  CHECK(script.calls("a") == "e");
  CHECK(script.region.stats().cached_graphs == 1);
  script.fit.stale = true;
  CHECK(script.calls("a") == "e");
  script.fit = {};
  CHECK(script.calls("aaaa") == "wwrll");
}

CUDA_TEST("an adapter evicts the least recently used graph, but never a prepared one") {
  Script script(stream, with_max_graphs(2));
  CHECK(script.prepare("p") == "ttru");
  script.calls("aabbacc");
  CHECK(script.region.stats().evictions == 1);
  script.region.set_frozen(true);
  CHECK(script.calls("pacbz") == "lllee");
  CHECK(script.region.invalidate("p"));
  CHECK_FALSE(script.region.invalidate("b"));
  script.drift = 1;
  CHECK_ERROR(script.prepare("q"), "can't prepare: calls with the same key do different work");
}

CUDA_TEST("an adapter with too many keys in rotation stops recording most of them") {
  Script script(stream, with_max_graphs(4));
  for (int round = 0; round < 200; ++round) script.calls("abcdefgh");
  CHECK(script.region.stats().captures < 100);
  CHECK(script.region.stats().replays > 600);
  CHECK_CONTAINS(log.text(), "max_graphs");
}

CUDA_TEST("an adapter stops observing keys that never repeat") {
  Script script(stream);
  for (int i = 0; i < 2000; ++i) {
    const std::string name = "key " + std::to_string(i);
    script.key = name;
    script.region.run(script);
  }
  CHECK(script.calls("aaaa") == "ewrll");
  REQUIRE(log.lines().size() == 1);
  CHECK_CONTAINS(log.text(), "keys don't repeat");
}

CUDA_TEST("an adapter with too many keys forgets the oldest, unless it has a graph") {
  Script script(stream, with_max_graphs(2));
  CHECK(script.calls("aab") == "wrlw");
  for (int i = 0; i < 2000; ++i) {
    const std::string name = std::to_string(i) + " of many";
    script.key = name;
    script.region.run(script);
  }
  CHECK(script.calls("ab") == "lw");
}

CUDA_TEST("an adapter that verifies throws, with the work undone, when the work has changed") {
  Script script(stream, test::verifying());
  CHECK(script.calls("aaa") == "wrlrl");
  script.digest = 5;
  CHECK_ERROR(script.calls("a"), "the work has changed");
  CHECK(script.region.stats().launches == 2);
}

CUDA_TEST("an adapter's call inside a capture or another adapter only runs") {
  Script inner(stream);
  inner.calls("aa");
  const capgraph::Graph graph = capgraph::capture(stream, [&] { CHECK(inner.calls("a") == "e"); });
  Script outer(stream);
  outer.inside = [&] { CHECK(inner.calls("a") == "e"); };
  CHECK(outer.calls("aaa") == "wrll");
  CHECK(inner.calls("a") == "l");
}

CUDA_TEST("an adapter's call doesn't wait for ever for a recording that waits for it") {
  const test::Stream other;
  Script recorder(stream);
  Script second(other);
  recorder.calls("a");
  AdapterRegion& region = GENERATE(true, false) ? recorder.region : second.region;
  std::string steps;
  recorder.inside = [&] {
    std::thread([&] {
      second.inside = [&] { steps += "ran "; };
      second.key = "b";
      for (int call = 0; call < 2; ++call) region.run(second);
    }).join();
  };
  CHECK(recorder.calls("aa") == "rll");
  CHECK(steps == "ran ran ");
  CHECK_CONTAINS(region.stats().last_reason, "another thread has been recording");
}
