#include "support/rig.hpp"

#include <atomic>
#include <thread>

using capgraph::CapturedRegion;
using capgraph::key;
using test::check;
using test::folded;
using test::mix;

namespace {

constexpr unsigned thread_count = 8;

/// Runs `work(index)` on each thread, and `meanwhile` over and over on this one.
void on_threads(
    const std::function<void(unsigned)>& work, const std::function<void()>& meanwhile = [] {}) {
  std::atomic<unsigned> running{thread_count};
  std::atomic<unsigned> failures{0};
  std::vector<std::thread> threads;
  threads.reserve(thread_count);
  for (unsigned index = 0; index < thread_count; ++index) {
    threads.emplace_back([&, index] {
      try {
        work(index);
        check(cudaGetLastError());
      } catch (...) {
        ++failures;
      }
      --running;
    });
  }
  while (running > 0) {
    meanwhile();
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(failures == 0);
}

/// Call `call` of a thread: keyed or not, taped or not, of one of a few shapes.
void varied_call(CapturedRegion& region, cudaStream_t stream, unsigned* cell, unsigned call) {
  const unsigned length = 1 + (call % 3);
  const auto body = [&](cudaStream_t given) {
    for (unsigned i = 0; i < length; ++i) {
      call % 4 == 1 ? capgraph::launch(given, {1, 1}, test::mix_kernel, cell, length)
                    : mix(given, cell, length);
    }
  };
  call % 2 == 0 ? region.run(stream, key(cell, length), body) : region.run(stream, body);
}

void check_varied_calls(const test::Cells& cells, unsigned calls) {
  unsigned expected = 0;
  for (unsigned call = 0; call < calls; ++call) {
    for (unsigned i = 0; i <= call % 3; ++i) expected = test::fold(expected, 1 + (call % 3));
  }
  for (unsigned index = 0; index < thread_count; ++index) CHECK(cells.read(index) == expected);
}

}  // namespace

CUDA_TEST("blocking, per-thread and legacy streams all get graphs") {
  const test::Stream blocking(cudaStreamDefault);
  const std::array<cudaStream_t, 4> streams = {blocking, cudaStreamPerThread, cudaStreamLegacy,
                                               nullptr};
  cudaStream_t target = streams.at(GENERATE(0U, 1U, 2U, 3U));
  CapturedRegion region;
  for (unsigned i = 0; i < 4; ++i) {
    region.run(target, [&](cudaStream_t given) { mix(given, cell, i); });
    mix(target, cell, 9);
  }
  CHECK(cell.read() == folded({0, 9, 1, 9, 2, 9, 3, 9}));
  CHECK(region.stats().launches == 3);
}

CUDA_TEST("a body that insists on the legacy stream runs eagerly") {
  CapturedRegion region;
  const bool takes_stream = GENERATE(false, true);
  for (unsigned i = 0; i < 5; ++i) {
    const auto body = [&] { mix(nullptr, cell, i); };
    takes_stream ? region.run(nullptr, [&](cudaStream_t) { body(); }) : region.run(nullptr, body);
  }
  CHECK(cell.read() == folded({0, 1, 2, 3, 4}));
  CHECK(region.stats().eager_runs == 5);
  CHECK(log.lines().size() == 1);
  if (!takes_stream || test::driver_names_calls()) CHECK_CONTAINS(log.text(), "legacy");
}

CUDA_TEST("each stream has its own executable") {
  const test::Stream other;
  CapturedRegion region(test::without_warm_up());
  for (int i = 0; i < 3; ++i) {
    region.run(stream, key(), [&] { mix(stream, cell, 1); });
    region.run(other, key(), [&] { mix(other, cell + 1, 2); });
  }
  CHECK(cell.read(0) == folded({1, 1, 1}));
  CHECK(cell.read(1) == folded({2, 2, 2}));
  CHECK(region.stats().instantiations == 2);
  CHECK(region.stats().replays == 4);
}

CUDA_TEST("a new stream for each request takes over a finished executable") {
  CapturedRegion region;
  const unsigned call = GENERATE(0U, 1U, 3U);
  for (int request = 0; request < 100; ++request) {
    const test::Stream own;
    varied_call(region, own, cell, call);
    check(cudaStreamSynchronize(own));
  }
  unsigned expected = 0;
  for (unsigned i = 0; i < 100 * (1 + (call % 3)); ++i) {
    expected = test::fold(expected, 1 + (call % 3));
  }
  CHECK(cell.read() == expected);
  CHECK(region.stats().launches == 99);
  CHECK(region.stats().instantiations == 9);
}

CUDA_TEST("threads share a region while another allocates, resets and reports") {
  const bool per_thread = GENERATE(false, true);
  CapturedRegion region;
  int round = 0;
  on_threads(
      [&](unsigned index) {
        const test::Stream own;
        cudaStream_t target = per_thread ? cudaStreamPerThread : own;
        for (unsigned call = 0; call < 300; ++call) varied_call(region, target, cell + index, call);
        check(cudaStreamSynchronize(target));
      },
      [&] {
        void* memory = nullptr;
        check(cudaMalloc(&memory, 256));
        check(cudaFree(memory));
        static_cast<void>(capgraph::report());
        if (++round % 20 == 0) capgraph::reset_all();
      });
  check_varied_calls(cell, 300);
  const capgraph::Stats stats = region.stats();
  CHECK(stats.calls == 300 * thread_count);
  CHECK(stats.launches + stats.eager_runs == stats.calls);
  CHECK(stats.failed_captures == 0);
  CHECK(stats.replays > 0);
  CHECK(stats.updates > 0);
}

CUDA_TEST("threads that share one stream lose no work") {
  cudaStream_t shared = GENERATE(false, true) ? cudaStreamLegacy : stream;
  CapturedRegion region(test::without_warm_up());
  on_threads([&](unsigned index) {
    for (unsigned call = 0; call < 200; ++call) varied_call(region, shared, cell + index, call);
  });
  check_varied_calls(cell, 200);
  CHECK(region.stats().failed_captures == 0);
  CHECK(region.stats().launches > 0);
}

CUDA_TEST("threads whose bodies overlap on one stream still get past the warm-up") {
  CapturedRegion region;
  on_threads([&](unsigned) {
    for (int call = 0; call < 100; ++call) {
      region.run(stream, key(), [&] {
        std::this_thread::sleep_for(std::chrono::microseconds(200));
        mix(stream, cell, 1);
      });
    }
  });
  CHECK(region.stats().replays > 400);
}

CUDA_TEST("device_synchronize and other threads' recordings wait for each other",
          "[no-sanitizer]") {
  CapturedRegion region;
  on_threads(
      [&](unsigned index) {
        const test::Stream own;
        for (unsigned call = 0; call < 200; ++call) varied_call(region, own, cell + index, call);
      },
      [] { capgraph::device_synchronize(); });
  check_varied_calls(cell, 200);
  CHECK(region.stats().failed_captures == 0);
  CHECK(region.stats().launches > 0);
}

CUDA_TEST("another thread's cudaDeviceSynchronize costs a recording, and is named") {
  CapturedRegion region(test::without_warm_up());
  int runs = 0;
  for (unsigned i = 0; i < 2; ++i) {
    region.run(stream, [&] {
      mix(stream, cell, 1);
      if (runs++ == 0) std::thread(cudaDeviceSynchronize).join();
      mix(stream, cell, 2);
    });
  }
  CHECK(cell.read() == folded({1, 2, 1, 2}));
  CHECK(region.stats().launches == 1);
  if (test::driver_names_calls()) {
    CHECK_CONTAINS(region.stats().last_reason, "another thread called cuCtxSynchronize");
  }
}
