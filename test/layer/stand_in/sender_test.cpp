// Handing full segments to the sender thread.

#include "layer/hold/policy/handover_policy.hpp"
#include "layer/support/layer_rig.hpp"
#include "stand_in/stand_in.hpp"

#include <sched.h>

#include <atomic>
#include <csignal>
#include <thread>

using capgraph::detail::HandoverPolicy;
using std::chrono::microseconds;
using test::after_chain;
using test::launch_slowly;

namespace {

std::thread::id test_thread;
std::atomic<int> sent_elsewhere{0};

/// Counts the graphs that other threads launch, and makes each late, so that anything that didn't
/// wait for it would overtake it.
class LateSender : public test::LayerRig {
 public:
  LateSender() {
    test_thread = std::this_thread::get_id();
    sent_elsewhere = 0;
    CAPTURED(stream) { test::launch_chain(stream, cell + 1, 1); };
    capgraph::reset_all();
    stand_in::before_graph_launch([] {
      if (std::this_thread::get_id() == test_thread) return;
      ++sent_elsewhere;
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    });
  }
  LateSender(const LateSender&) = delete;
  LateSender& operator=(const LateSender&) = delete;
  ~LateSender() { stand_in::before_graph_launch(nullptr); }

  /// Fills a burst's first two segments, and returns once the sender has begun on the second.
  void hand_over(cudaStream_t on) const {
    test::skip_without_sender();
    MUST(cudaDeviceSynchronize());
    launch_slowly(on, cell, two_segments);
    REQUIRE(test::eventually([] { return sent_elsewhere == 1; }));
  }

  static constexpr unsigned two_segments = 3 + 8;
};

}  // namespace

TEST_CASE_METHOD(LateSender, "nothing overtakes a segment that the sender is busy with") {
  const test::Stream other;
  const test::Event event;
  const auto then_mix = [&](cudaStream_t on) { test::mix(on, cell, 99); };
  const std::vector<std::function<void()>> sequels = {
      [&] { then_mix(stream); },
      [&] { test::mix(stream, cell, 99, 1, 7); },  // Of a new kind, so it isn't held.
      [&] { std::thread(then_mix, stream).join(); },
      [&] {
        test::order(stream, other, event);
        then_mix(other);
      },
      [&] {
        std::thread([&] { MUST(cudaDeviceSynchronize()); }).join();
        then_mix(other);
      },
      [&] {
        launch_slowly(stream, cell + 1, 40);
        then_mix(stream);
      }};
  const std::function<void()>& sequel = sequels.at(GENERATE(0U, 1U, 2U, 3U, 4U, 5U));
  capgraph::CapturedRegion region;
  region.run(stream, [&] {
    hand_over(stream);
    sequel();
  });
  CHECK(cell.read() == test::fold(after_chain(0, two_segments), 99));
  CHECK(region.stats().launches_in_graphs >= two_segments);
}

TEST_CASE_METHOD(LateSender, "a scope's end, and a stream's, wait for the sender") {
  const std::size_t before = stand_in::kernels_launched();
  std::optional<test::Stream> own(std::in_place);
  std::optional<capgraph::Deferred> scope(std::in_place);
  hand_over(*own);
  GENERATE(true, false) ? scope.reset() : own.reset();
  CHECK(stand_in::kernels_launched() == before + two_segments);
}

TEST_CASE_METHOD(LateSender, "the next wait or launch reports one that the sender couldn't make") {
  const capgraph::Deferred scope;
  hand_over(stream);
  stand_in::refuse_launches(true);
  if (GENERATE(true, false)) {
    CHECK(cudaStreamSynchronize(stream) == cudaErrorLaunchOutOfResources);
  } else {
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    test::mix(stream, cell, 1);
  }
  stand_in::refuse_launches(false);
  CHECK(cudaGetLastError() == cudaErrorLaunchOutOfResources);
  CHECK(cudaStreamSynchronize(stream) == cudaSuccess);
}

TEST_CASE_METHOD(LateSender, "a per-thread stream's segments are sent by their own thread") {
  CAPTURED(cudaStreamPerThread) { launch_slowly(cudaStreamPerThread, cell, 100); };
  CHECK(cell.read() == after_chain(0, 100));
  CHECK(sent_elsewhere == 0);
}

TEST_CASE_METHOD(LateSender, "an exit while the sender is stuck", "[.]") {
  stand_in::before_graph_launch([] {
    if (std::this_thread::get_id() == test_thread) return;
    ++sent_elsewhere;
    std::this_thread::sleep_for(std::chrono::seconds(30));
    std::_Exit(5);
  });
  const capgraph::Deferred scope;
  hand_over(stream);
  std::thread([] { std::exit(4); }).join();  // NOLINT(concurrency-mt-unsafe)
}

TEST_CASE_METHOD(LateSender, "a signal handler's exit while the sender is busy", "[.]") {
  static const pthread_t launcher = pthread_self();
  static std::atomic<bool> sending{true};
  std::signal(SIGUSR1, [](int) { std::exit(0); });  // NOLINT: programs do this.
  std::atexit([] { std::_Exit(sending ? 5 : 4); });
  stand_in::before_graph_launch([] {
    if (std::this_thread::get_id() == test_thread) return;
    ++sent_elsewhere;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    pthread_kill(launcher, SIGUSR1);
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    sending = false;
  });
  const capgraph::Deferred scope;
  hand_over(stream);
  cudaStreamSynchronize(stream);
}

TEST_CASE("exit waits for the sender, but not for ever") {
  test::skip_without_sender();
  for (const char* child :
       {"an exit while the sender is stuck", "*exit while the sender is busy"}) {
    const test::ChildRun run =
        test::run_child(child, "ASAN_OPTIONS=detect_leaks=0 TSAN_OPTIONS=report_bugs=0");
    INFO(child << run.output);
    CHECK(WEXITSTATUS(run.status) == 4);
  }
}

LAYER_TEST("a thread with one processor launches first", "[.]") {
  const auto launch = [&] {
    CAPTURED(stream) { launch_slowly(stream, cell, 200); };
  };
  std::thread([&] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(static_cast<std::size_t>(sched_getcpu()), &one);
    sched_setaffinity(0, sizeof one, &one);
    launch();
  }).join();
  CHECK(test::count_sleeps("capgraph-sender") == -1);
  launch();
  CHECK(test::count_sleeps("capgraph-sender") >= 0);
}

TEST_CASE("a thread with one processor doesn't start the sender, but another still does") {
  test::skip_without_sender();
  test::pass_in_child("a thread with one processor launches first");
}

TEST_CASE("a segment that gathered quickly isn't handed over") {
  HandoverPolicy policy;
  CHECK_FALSE(policy.should_hand_over(microseconds(20)));
  CHECK(policy.should_hand_over(microseconds(100)));
}

TEST_CASE("handovers go on through outliers, but become rare where they lose time") {
  const auto count_handovers = [](const std::function<microseconds(int)>& gain_of) {
    HandoverPolicy policy;
    int count = 0;
    for (int segment = 0; segment < 10'000; ++segment) {
      if (policy.should_hand_over(microseconds(100))) policy.note_gain(gain_of(count++));
    }
    return count;
  };
  CHECK(count_handovers([](int i) { return microseconds(i % 20 == 0 ? -5'000 : 10); }) == 10'000);
  const int losing = count_handovers([](int) { return microseconds(-10); });
  CHECK(losing > 100);
  CHECK(losing < 300);
}
