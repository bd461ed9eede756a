// What other threads may do while one holds launches.

#include "layer/support/layer_rig.hpp"

#include <atomic>
#include <future>
#include <thread>

using capgraph::Stats;
using test::after_chain;
using test::count_cuts;
using test::launch_chain;
using test::launch_slowly;

namespace {

constexpr const char* by_other_thread = "a call on another thread";

void on_other_thread(const std::function<void()>& action) {
  std::thread([&] {
    MUST(cudaSetDevice(0));
    action();
  }).join();
}

}  // namespace

LAYER_TEST("another thread that waits for the held work sees it done", "[no-sanitizer]") {
  const test::Stream reader;
  const test::Event event;
  const std::vector<std::function<void()>> waits = {
      [&] { MUST(cudaStreamSynchronize(stream)); },
      [&] {
        static_cast<void>(test::eventually([&] { return cudaStreamQuery(stream) == cudaSuccess; }));
      },
      [&] { test::order(stream, reader, event); }, [] { MUST(cudaDeviceSynchronize()); }};
  const std::function<void()>& wait = waits.at(GENERATE(0U, 1U, 2U, 3U));
  unsigned expected = 0;
  const Stats stats = compare_deferred(5, [&](unsigned* cells, unsigned call) {
    launch_chain(stream, cells, 4 + call, call);
    expected = after_chain(call > 0 ? expected : 0, 4 + call, call);
    unsigned seen = 0;
    on_other_thread([&] {
      wait();
      seen = test::read_on(reader, cells);
    });
    CHECK(seen == expected);
  });
  CHECK(count_cuts(stats, by_other_thread) == 5);
}

LAYER_TEST("the sender takes segments from several slow threads, and then sleeps") {
  test::skip_without_sender();
  constexpr unsigned length = 3000;
  const long sleeps = test::count_sleeps("capgraph-sender");
  std::atomic<std::uint64_t> in_graphs{0};
  const auto launch = [&](unsigned* target, cudaStream_t on) {
    capgraph::CapturedRegion region;
    region.run(on, [&] { launch_slowly(on, target, length); });
    in_graphs += region.stats().launches_in_graphs;
  };
  const test::Stream other;
  std::thread second([&] {
    MUST(cudaSetDevice(0));
    launch(cell + 1, other);
  });
  launch(cell, nullptr);
  second.join();
  CHECK(cell.read(0) == after_chain(0, length));
  CHECK(cell.read(1) == after_chain(0, length));
  CHECK(in_graphs > length);
  CHECK(test::eventually([&] {
    const long before = test::count_sleeps("capgraph-sender");
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    // Some sandboxes count no sleeps.
    return (before > sleeps || before == 0) && test::count_sleeps("capgraph-sender") == before;
  }));
}

LAYER_TEST("another thread's launches come after the held ones that they are ordered with") {
  const test::Stream blocking(cudaStreamDefault);
  using Streams = std::pair<cudaStream_t, cudaStream_t>;
  const std::vector<Streams> pairs = {{stream, stream},
                                      {nullptr, nullptr},
                                      {blocking, nullptr},
                                      {nullptr, blocking},
                                      {cudaStreamPerThread, nullptr},
                                      {nullptr, cudaStreamPerThread}};
  const Streams streams = pairs.at(GENERATE(0U, 1U, 2U, 3U, 4U, 5U));
  const bool has_region = GENERATE(false, true);
  capgraph::CapturedRegion theirs;
  const Stats stats = compare_deferred(5, [&](unsigned* cells, unsigned call) {
    launch_chain(streams.first, cells, 2 + call, call);
    on_other_thread([&] {
      const auto body = [&] { launch_chain(streams.second, cells, 3, 50); };
      has_region ? theirs.run(streams.second, body) : body();
    });
    launch_chain(streams.first, cells, 2);
  });
  CHECK(count_cuts(stats, by_other_thread) >= 4);
  CHECK(theirs.stats().launches == (has_region ? 10 : 0));
}

LAYER_TEST(
    "work that another thread sent for the per-thread stream keeps its place in that stream") {
  unsigned expected = 0;
  compare_deferred(6, [&](unsigned* cells, unsigned call) {
    MUST(cudaMemsetAsync(cells, 1, 4, cudaStreamPerThread));
    launch_chain(cudaStreamPerThread, cells, 2 + call);
    // It sends everything, and waits for nothing.
    on_other_thread([&] {
      MUST(cudaFuncSetAttribute(reinterpret_cast<const void*>(test::absorb_kernel),
                                cudaFuncAttributeMaxDynamicSharedMemorySize,
                                static_cast<int>(100 + call)));
    });
    expected = after_chain(0x01010101, 2 + call);
    if (call % 2 == 0) {
      launch_chain(cudaStreamPerThread, cells, 2);
      expected = after_chain(expected, 2);
    }
    CHECK(test::read_on(cudaStreamPerThread, cells) == expected);
  });
}

LAYER_TEST("another thread may free memory that held kernels use") {
  compare_deferred(5, [&](unsigned* cells, unsigned call) {
    auto scratch = std::make_unique<test::Cells>();
    launch_chain(stream, *scratch, 2 + call, call);
    test::absorb(stream, cells, *scratch);
    on_other_thread([&] { scratch.reset(); });
  });
}

LAYER_TEST("threads with a stream and a region each don't cut each other's segments",
           "[no-sanitizer]") {
  constexpr unsigned thread_count = 8;
  const std::vector<test::Stream> streams(thread_count - 2);
  std::vector<std::future<Stats>> results;
  results.reserve(thread_count);
  // A graph is built only while the GPU is idle, so the threads take turns at their first calls.
  constexpr unsigned calls_alone = 10;
  std::atomic<unsigned> turn{0};
  for (unsigned t = 0; t < thread_count; ++t) {
    results.push_back(std::async(std::launch::async, [&, t] {
      cudaStream_t own =
          t < streams.size() ? static_cast<cudaStream_t>(streams[t]) : cudaStreamPerThread;
      capgraph::CapturedRegion region;
      while (turn < t) std::this_thread::yield();
      for (unsigned call = 0; call < 50; ++call) {
        if (call == calls_alone) ++turn;
        while (call == calls_alone && turn < thread_count) std::this_thread::yield();
        region.run(own, [&] { launch_chain(own, cell + t, 20, 1 + (20 * call)); });
        MUST(cudaStreamSynchronize(own));
      }
      return region.stats();
    }));
  }
  for (std::future<Stats>& result : results) {
    const Stats stats = result.get();
    CHECK(count_cuts(stats, by_other_thread) == 0);
    CHECK(stats.launches_in_graphs >= 990);
  }
  for (unsigned t = 0; t < thread_count; ++t) CHECK(cell.read(t) == after_chain(0, 1000));
}

LAYER_TEST("threads that keep waiting, freeing and launching don't disturb a region",
           "[no-sanitizer]") {
  const bool keyed = GENERATE(false, true);
  std::atomic<bool> done{false};
  const auto keep = [&](const std::function<void()>& action) {
    return std::async(std::launch::async, [&, action] {
      MUST(cudaSetDevice(0));
      while (!done) {
        action();
        std::this_thread::sleep_for(std::chrono::microseconds(100));
      }
    });
  };
  std::vector<std::future<void>> others;
  others.push_back(keep([] { MUST(cudaDeviceSynchronize()); }));
  if (!keyed) {
    others.push_back(keep([&] { MUST(cudaStreamSynchronize(stream)); }));
    others.push_back(keep([&] { cudaStreamQuery(stream); }));
    others.push_back(keep([] { const test::Cells scratch; }));
    others.push_back(keep([&] {
      CAPTURED(stream) { launch_chain(stream, cell + 1, 3); };
    }));
  }
  capgraph::CapturedRegion region;
  unsigned expected = 0;
  for (unsigned call = 0; call < 400; ++call) {
    const unsigned value = call / 8;
    const auto body = [&] { launch_chain(stream, cell, 12, value); };
    keyed ? region.run(stream, capgraph::key(value), body) : region.run(stream, body);
    expected = after_chain(expected, 12, value);
  }
  done = true;
  others.clear();
  CHECK(cell.read() == expected);
  CHECK(region.stats().failed_captures == 0);
  CHECK(region.stats().launches > 0);
}

LAYER_TEST("a thread that ends with a scope open has its launches sent") {
  cudaStream_t on = GENERATE(cudaStreamLegacy, cudaStreamPerThread);
  on_other_thread([&] {
    MUST(capgraph_defer_begin() - 1);
    launch_chain(on, cell, 5);
  });
  CHECK(cell.read() == after_chain(0, 5));
}
