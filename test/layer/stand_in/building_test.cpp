// When the layer builds a graph, and what it gives the graph's nodes.

#include "call_driver.hpp"
#include "stand_in/stand_in.hpp"

#include <atomic>
#include <chrono>
#include <cstring>
#include <functional>
#include <list>
#include <thread>
#include <utility>

using test::launch_chain;

namespace {

/// Each new stream needs an executable of its own.
capgraph::Stats launch_on_each(const std::vector<test::Stream>& streams, unsigned* cell) {
  capgraph::CapturedRegion region;
  for (const test::Stream& stream : streams) {
    region.run(stream, [&] { launch_chain(stream, cell, 3); });
    MUST(cudaStreamSynchronize(stream));
  }
  return region.stats();
}

void set_attribute(CUstream stream, int attribute, int first_bytes) {
  CUstreamAttrValue value;
  std::memset(&value, 0, sizeof value);
  value.priority = first_bytes;
  MUST(CALL_DRIVER(cuStreamSetAttribute, stream, static_cast<CUstreamAttrID>(attribute), &value));
}

}  // namespace

LAYER_TEST("beside a kernel that never ends", "[.]") {
  const std::vector<test::Stream> streams(100);
  const bool has_own_graphs = std::getenv("OWN_GRAPHS") != nullptr;
  std::list<capgraph::GraphExec> own;
  for (int i = 0; i < (has_own_graphs ? 30 : 0); ++i) {
    own.push_back(capgraph::capture(stream, [&] { test::mix(stream, cell, 1); }).instantiate());
  }
  stand_in::keep_busy(true);
  const capgraph::Stats beside = launch_on_each(streams, cell);
  CHECK(stand_in::blocked_instantiations() == 0);
  CHECK((beside.instantiations == 0) == has_own_graphs);
  CHECK_CONTAINS(beside.last_reason, "could have waited for other work");

  stand_in::keep_busy(false);
  CHECK(launch_on_each(streams, cell).launches_in_graphs == 300);
  stand_in::keep_busy(true);
  CHECK(launch_on_each(streams, cell).launches_in_graphs == 300);
}

TEST_CASE("the layer makes the driver's pool grow only while the GPU is idle") {
  test::pass_in_child("beside a kernel that never ends", GENERATE("", "OWN_GRAPHS=1"));
}

LAYER_TEST("beside a thread that launches", "[.]") {
  using Clock = std::chrono::steady_clock;
  static std::string_view slow_call;
  static std::function<void()> launch_elsewhere;
  const test::Stream other;
  Clock::time_point launched_at;
  launch_elsewhere = [&] {
    std::thread([&] { test::mix(other, cell + 1, 1); }).join();
    launched_at = Clock::now();
  };
  {
    // A kernel's first use beside held launches waits for another reason.
    const capgraph::Deferred scope;
    launch_chain(stream, cell, 2);
    launch_elsewhere();
  }
  slow_call = GENERATE("cuStreamGetAttribute", "cuEventCreate", "cuGraphInstantiate");
  stand_in::before_call([](std::string_view name) {
    if (name == slow_call && launch_elsewhere) std::exchange(launch_elsewhere, nullptr)();
  });
  capgraph::reset_all();
  Clock::time_point start;
  std::thread([&] {
    const capgraph::Deferred scope;
    start = Clock::now();
    launch_chain(cudaStreamPerThread, cell + 2, 2);
  }).join();
  stand_in::before_call(nullptr);
  INFO(slow_call);
  CHECK(launched_at - start >= std::chrono::milliseconds(1));
}

TEST_CASE("launches give way to a call that needs the driver to itself, but not for good") {
  test::pass_in_child("beside a thread that launches", "CAPGRAPH_HOLD_US=1000000");
}

LAYER_TEST("beside a thread that builds", "[.]") {
  static std::atomic<bool> is_building{false};
  static std::size_t launched_meanwhile = 0;
  if (std::getenv("HELD_FIRST") != nullptr) {
    const capgraph::Deferred scope;
    launch_chain(stream, cell, 2);
  }
  // After this, a build needs an idle GPU.
  const auto own = capgraph::capture(stream, [&] { test::mix(stream, cell, 1); }).instantiate();
  MUST(cudaStreamSynchronize(stream));
  stand_in::before_call([](std::string_view name) {
    if (name != "cuGraphInstantiate") return;
    const std::size_t before = stand_in::kernels_launched();
    is_building = true;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    launched_meanwhile += stand_in::kernels_launched() - before;
  });
  std::thread builder([&] {
    const capgraph::Deferred scope;
    launch_chain(cudaStreamPerThread, cell + 1, 4);
  });
  CHECK(test::eventually([] { return is_building.load(); }));
  test::mix(stream, cell, 1);
  builder.join();
  stand_in::before_call(nullptr);
  CHECK(launched_meanwhile == 0);
}

TEST_CASE("a plain launch waits for a build that needs an idle GPU, whichever thread held first") {
  test::pass_in_child("beside a thread that builds", GENERATE("", "HELD_FIRST=1"));
}

LAYER_TEST("a graph that couldn't be built while the GPU was busy is built after a wait") {
  // The program's own executable leaves the layer no room that it can be sure of.
  const auto own = capgraph::capture(stream, [&] { test::mix(stream, cell + 1, 1); }).instantiate();
  CAPTURED(stream) { launch_chain(stream, cell + 1, 1); };
  capgraph::reset_all();
  const bool unloads = GENERATE(false, true);
  capgraph::CapturedRegion region;
  for (int pass = 0; pass < 2; ++pass) {
    stand_in::keep_busy(true);
    region.run(stream, [&] { launch_chain(stream, cell, 3); });
    stand_in::keep_busy(false);
    if (unloads) MUST(CALL_DRIVER(cuModuleUnload, reinterpret_cast<CUmodule>(test::mix_kernel)));
    MUST(cudaStreamSynchronize(stream));
    CHECK(stand_in::live_executables() == (unloads ? 1 : 2));
  }
  CHECK(region.stats().launches_in_graphs == (unloads ? 0 : 3));
  CHECK(cell.read() == test::after_chain(test::after_chain(0, 3), 3));
}

LAYER_TEST("a loop whose graphs don't all fit keeps those that do, and a later loop gets its own") {
  using Clock = std::chrono::steady_clock;
  using std::chrono::milliseconds;
  const test::MemoryLimit limit(1'000'000);
  // One long burst needs graphs that only save patches. Short ones each need a graph of their own.
  const std::vector<unsigned> bursts =
      GENERATE(std::vector{400U}, std::vector{4U, 5U, 6U, 7U, 8U, 9U, 10U, 11U, 12U, 13U});
  const auto run_for = [&](milliseconds time, const std::vector<unsigned>& lengths) {
    capgraph::CapturedRegion region;
    for (const auto end = Clock::now() + time; Clock::now() < end;) {
      for (const unsigned length : lengths) {
        region.run(stream, [&] { launch_chain(stream, cell, length); });
      }
    }
    return region.stats();
  };
  run_for(milliseconds(100), bursts);
  const capgraph::Stats crowded = run_for(milliseconds(100), bursts);
  CHECK(crowded.instantiations <= 50);
  CHECK(crowded.launches_in_graphs > 0);

  run_for(milliseconds(300), {14, 15});
  CHECK(run_for(milliseconds(1), {14, 15}).instantiations == 0);
  capgraph::CapturedRegion last;
  last.run(stream, [&] { launch_chain(stream, cell, 14); });
  CHECK(last.stats().launches_in_graphs == 14);
}

LAYER_TEST("asking whether the GPU is idle doesn't break a capture, and goes on after one") {
  const std::vector<test::Stream> streams(30);
  const test::Stream captured;
  MUST(cudaStreamBeginCapture(captured, cudaStreamCaptureModeRelaxed));
  CHECK(launch_on_each(streams, cell).instantiations < streams.size());
  cudaGraph_t graph = nullptr;
  CHECK(cudaStreamEndCapture(captured, &graph) == cudaSuccess);
  MUST(CALL_DRIVER(cuGraphDestroy, graph));
  CHECK(launch_on_each(streams, cell).launches_in_graphs == 3 * streams.size());
}

LAYER_TEST("a graph's nodes get the attributes of their stream, whichever thread sends them") {
  // The map of domains is {0, 0}, and 16 is the hint for NVLink.
  const auto [attribute, value] =
      GENERATE(std::pair<int, int>{CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP, 0},
               std::pair<int, int>{CU_LAUNCH_ATTRIBUTE_PRIORITY, -2}, std::pair<int, int>{16, 1});
  cudaStream_t on = GENERATE_COPY(static_cast<cudaStream_t>(stream), cudaStreamPerThread);
  std::thread([&, attribute = attribute, value = value] {
    const capgraph::Deferred scope;
    const auto sent_with = [&] {
      static_cast<void>(stand_in::take_node_attribute(attribute));
      launch_chain(on, cell, 2);
      std::thread([] { MUST(cudaDeviceSynchronize()); }).join();
      return stand_in::take_node_attribute(attribute);
    };
    CHECK(sent_with() == -1);
    set_attribute(on, attribute, value);
    CHECK(sent_with() == value);
  }).join();
}

LAYER_TEST("a card that refuses an attribute still gets graphs, or else a reason") {
  const int attribute =
      GENERATE(CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW, CU_LAUNCH_ATTRIBUTE_PRIORITY);
  stand_in::refuse_stream_attribute(attribute, cudaErrorInvalidValue);
  const capgraph::Stats stats = launch_on_each(std::vector<test::Stream>(2), cell);
  stand_in::refuse_stream_attribute(attribute, cudaSuccess);
  if (attribute == CU_LAUNCH_ATTRIBUTE_PRIORITY) {
    CHECK(stats.launches == 0);
    CHECK_CONTAINS(stats.last_reason, "wouldn't tell a stream's priority");
  } else {
    CHECK(stats.launches == 2);
  }
  CHECK(cell.read() == test::after_chain(test::after_chain(0, 3), 3));
}
