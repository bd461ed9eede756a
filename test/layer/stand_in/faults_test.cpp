// Failing driver calls, and what only the stand-in can show of when launches are sent.

#include "call_driver.hpp"
#include "stand_in/stand_in.hpp"

#include <cuda.h>

#include <thread>

using test::after_chain;
using test::launch_chain;

namespace {

/// Launches, and counts those that are reported to have failed. `expected` leaves out any that
/// fails at once.
int launch_counting_errors(cudaStream_t stream, unsigned* cell, unsigned length, unsigned value,
                           unsigned& expected) {
  int errors = 0;
  for (unsigned i = 0; i < length; ++i) {
    test::mix(stream, cell, value + i);
    const bool failed = cudaGetLastError() != cudaSuccess;
    errors += failed ? 1 : 0;
    if (!failed) expected = test::fold(expected, value + i);
  }
  return errors;
}

}  // namespace

LAYER_TEST("whichever driver call fails, each launch is done once or its failure is reported") {
  const cudaError_t code = GENERATE(cudaErrorUnknown, cudaErrorMemoryAllocation);
  cudaStream_t on = GENERATE_COPY(static_cast<cudaStream_t>(stream), cudaStreamPerThread);
  int reported = 0;
  long calls = 1;
  for (;; ++calls) {
    INFO("failing call " << calls);
    capgraph::reset_all();
    REQUIRE(stand_in::live_executables() + stand_in::live_graphs() == 0);
    // Unloading its module makes the layer meet the kernel anew.
    MUST(CALL_DRIVER(cuModuleUnload, reinterpret_cast<CUmodule>(test::mix_kernel)));
    cell.write({0});
    unsigned expected = 0;
    int errors = 0;
    capgraph::CapturedRegion region;
    stand_in::fail_call(calls, code);
    for (unsigned call = 0; call < 4; ++call) {
      region.run(on, [&] { errors += launch_counting_errors(on, cell, 5, call, expected); });
    }
    const bool untouched = stand_in::fault_pending();
    stand_in::fail_call(0);
    const bool failed_late = cudaDeviceSynchronize() != cudaSuccess;
    cudaGetLastError();
    reported += errors + (failed_late ? 1 : 0);
    REQUIRE(errors + (failed_late ? 1 : 0) <= 1);
    if (errors == 0 && !failed_late) REQUIRE(cell.read() == expected);
    if (!untouched) continue;
    CHECK(region.stats().launches >= 4);
    break;
  }
  CHECK(calls > 80);
  // Only the launch that goes straight to the driver can be the one that fails. A failure to make,
  // patch or launch a graph is made up for.
  CHECK(reported == 1);
}

LAYER_TEST("a held launch that the driver then refuses is reported by the next wait") {
  const capgraph::Deferred scope;
  launch_chain(stream, cell, 3);
  MUST(cudaStreamSynchronize(stream));
  capgraph::reset_all();
  stand_in::limit_executables(0);
  launch_chain(stream, cell, 2);
  stand_in::refuse_launches(true);
  const cudaError_t status = cudaStreamSynchronize(stream);
  stand_in::refuse_launches(false);
  stand_in::limit_executables(SIZE_MAX);
  CHECK(status == cudaErrorLaunchOutOfResources);
  CHECK(cudaGetLastError() == status);
  CHECK(cudaStreamSynchronize(stream) == cudaSuccess);
}

LAYER_TEST("without memory for executables, launches go out one by one") {
  stand_in::limit_executables(0);
  const capgraph::Stats stats =
      compare(5, [&](unsigned* cells, unsigned call) { launch_chain(stream, cells, 20, call); });
  stand_in::limit_executables(SIZE_MAX);
  CHECK(stats.deferred_calls == 5);
  CHECK(stats.launches == 0);
  CHECK_CONTAINS(stats.last_reason, "the driver refused to build a graph");
}

LAYER_TEST("unloading a module drops the executables that have held its kernels, and no others") {
  const test::Stream other;
  for (int call = 0; call < 3; ++call) {
    CAPTURED(stream) {
      for (int i = 0; i < 4; ++i) {
        call < 2 ? test::product(stream, cell, 1, 1) : test::mix(stream, cell, 1);
      }
      for (int i = 0; i < 4; ++i) test::absorb(other, cell + 1, cell + 2);
    };
  }
  const std::size_t before = stand_in::live_executables();
  void* unload = nullptr;
  MUST(cuGetProcAddress("cuModuleUnload", &unload, 13000, 0, nullptr));
  MUST(reinterpret_cast<decltype(&cuModuleUnload)>(unload)(
      reinterpret_cast<CUmodule>(test::product_kernel)));
  CHECK(stand_in::live_executables() < before);
  CHECK(stand_in::live_executables() > 0);
}

TEST_CASE("an executable that a new stream is inheriting doesn't outlive its module") {
  // Other tests leave closed streams, which would be inherited from first.
  test::pass_in_child("unloading while a stream inherits");
}

LAYER_TEST("unloading while a stream inherits", "[.]") {
  const capgraph::Deferred scope;
  const std::size_t before = stand_in::live_executables();
  {
    const test::Stream closed;
    for (int i = 0; i < 4; ++i) test::product(closed, cell, 1, 1);
    MUST(cudaStreamSynchronize(closed));
    test::mix(closed, cell, 1);
    MUST(cudaStreamSynchronize(closed));
  }
  REQUIRE(stand_in::live_executables() > before);
  static std::thread unloader;
  stand_in::before_call([](std::string_view name) {
    if (name != "cuEventQuery") return;
    stand_in::before_call(nullptr);
    unloader = std::thread(
        [] { CALL_DRIVER(cuModuleUnload, reinterpret_cast<CUmodule>(test::product_kernel)); });
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  });
  test::mix(stream, cell, 1);
  REQUIRE(unloader.joinable());
  unloader.join();
  MUST(cudaStreamSynchronize(stream));
  CHECK(stand_in::live_executables() == before + 1);  // The last launch's.
}

LAYER_TEST("an inner scope counts its own launches, though they are sent after it has ended") {
  CAPTURED(stream) { launch_chain(stream, cell, 1); };
  capgraph::reset_all();
  capgraph::CapturedRegion outer;
  capgraph::CapturedRegion inner;
  outer.run(stream, [&] {
    launch_chain(stream, cell, 2);
    inner.run(stream, [&] { launch_chain(stream, cell, 3); });
    launch_chain(stream, cell, 1);
  });
  CHECK(inner.stats().launches_seen == 3);
  CHECK(inner.stats().launches == 0);
  CHECK(outer.stats().launches_seen == 6);
  CHECK(outer.stats().launches_in_graphs == 6);
}

LAYER_TEST("the C functions nest, and the outermost end sends") {
  CAPTURED(stream) { launch_chain(stream, cell, 7); };
  const std::size_t before = stand_in::kernels_launched();
  CHECK(capgraph_defer_begin() == 1);
  CHECK(capgraph_defer_begin() == 1);
  launch_chain(stream, cell, 3);
  capgraph_defer_end();
  CHECK(stand_in::kernels_launched() == before);
  capgraph_defer_end();
  CHECK(stand_in::kernels_launched() == before + 3);
  launch_chain(stream, cell, 1);
  CHECK(stand_in::kernels_launched() == before + 4);
}

TEST_CASE("an unmatched end", "[.]") {
  capgraph_defer_end();
  CHECK(capgraph_defer_begin() == 1);
}

TEST_CASE("an end without a begin warns, and does nothing") {
  CHECK_CONTAINS(test::pass_in_child("an unmatched end").output, "no capgraph_defer_begin open");
}

LAYER_TEST("a memset isn't held once another thread has sent the launches before it") {
  capgraph::CapturedRegion region;
  region.run(stream, [&] {
    launch_chain(stream, cell, 3);
    for (int i = 0; i < 5; ++i) {
      std::thread([] { MUST(cudaDeviceSynchronize()); }).join();
      MUST(cudaMemsetAsync(cell, i, 4, stream));
    }
  });
  CHECK(test::count_cuts(region.stats(), "a call on another thread") == 1);
}

LAYER_TEST("a quiet host", "[.]") {
  capgraph::CapturedRegion region;
  unsigned expected = 0;
  for (unsigned call = 0; call < 200; ++call) {
    region.run(stream, [&] {
      const std::size_t wanted = stand_in::kernels_launched() + 2 + (call % 3);
      launch_chain(stream, cell, 2 + (call % 3));
      REQUIRE(test::eventually([&] { return stand_in::kernels_launched() == wanted; }));
    });
    expected = after_chain(expected, 2 + (call % 3));
  }
  CHECK(cell.read() == expected);
  const capgraph::Stats stats = region.stats();
  CHECK(stats.launches > 0);
  CHECK(test::count_cuts(stats, "a pause of the host") > 0);
  CHECK(test::count_cuts(stats, "a pause of the host") < 100);
  CHECK_CONTAINS(stats.last_reason, "measured that plain launches were quicker");

  // Holding is tried again, though no call waits, and each has only a few launches.
  const auto has_sent_more_graphs = [&] {
    for (int call = 0; call < 200; ++call) {
      region.run(stream, [&] { launch_chain(stream, cell, 3); });
    }
    return region.stats().launches > stats.launches + 20;
  };
  CHECK(test::eventually(has_sent_more_graphs));

  REQUIRE(test::count_sleeps("capgraph-layer") >= 0);
  CHECK(test::eventually([] {
    const long before = test::count_sleeps("capgraph-layer");
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    return test::count_sleeps("capgraph-layer") == before;
  }));
}

TEST_CASE("a quiet host has its launches sent, then isn't deferred, and then wakes no thread") {
  test::pass_in_child("a quiet host",
                      std::string(test::default_hold_limit) + " CAPGRAPH_SELF_TIMING=1");
}
