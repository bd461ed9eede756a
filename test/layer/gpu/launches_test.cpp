// Kinds of launch, stream and memory that only a real driver has.

#include "layer/gpu/kernels.hpp"
#include "layer/support/layer_rig.hpp"
#include "support/driver_function.hpp"
#include "support/gpu_kernels.hpp"

#include <cuda.h>

#include <array>

using capgraph::LaunchConfig;
using capgraph::Stats;
using test::launch_chain;

LAYER_TEST("a buffer may grow by cudaMallocAsync in mid-run") {
  unsigned* buffer = nullptr;
  std::size_t words = 0;
  compare_deferred(20, [&](unsigned* cells, unsigned call) {
    if (call % 5 == 0) {
      unsigned* larger = nullptr;
      const std::size_t kept = call == 0 ? 0 : words;
      words = 1000 * (call + std::size_t{1});
      MUST(cudaMallocAsync(&larger, words * 4, stream));
      MUST(cudaMemsetAsync(larger, 0, words * 4, stream));
      if (kept > 0) MUST(cudaMemcpyAsync(larger, buffer, kept * 4, cudaMemcpyDefault, stream));
      if (buffer != nullptr) MUST(cudaFreeAsync(buffer, stream));
      buffer = larger;
    }
    launch_chain(stream, buffer, 3, call);
    launch_chain(stream, buffer + words - 1, 3, call);
    test::absorb(stream, cells, buffer);
    test::absorb(stream, cells, buffer + words - 1);
  });
  MUST(cudaFreeAsync(buffer, stream));
}

LAYER_TEST("events of the body time the launches between them", "[no-sanitizer]") {
  const test::Event start(cudaEventDefault);
  const test::Event stop(cudaEventDefault);
  capgraph::CapturedRegion region;
  for (int call = 0; call < 4; ++call) {
    region.run(stream, [&] {
      MUST(cudaEventRecord(start, stream));
      for (int i = 0; i < 5; ++i) capgraph::launch(stream, {1, 1}, test::spin_kernel, 400U);
      MUST(cudaEventRecord(stop, stream));
    });
    MUST(cudaEventSynchronize(stop));
    float milliseconds = 0;
    MUST(cudaEventElapsedTime(&milliseconds, start, stop));
    CHECK(milliseconds > 1.5F);
  }
  CHECK(region.stats().launches >= 3);
}

LAYER_TEST("two kernels on two streams may wait for each other", "[no-sanitizer]") {
  const test::Stream other;
  // Loading a kernel waits for those that run, with the layer or without.
  capgraph::launch(stream, {1, 1}, test::meet_kernel, cell + 1, cell + 1, cell + 2);
  compare_deferred(6, [&](unsigned* cells, unsigned call) {
    unsigned* const flags = cells + 10 + (std::size_t{2} * call);
    launch_chain(stream, cells + 1, 3);
    capgraph::launch(stream, {1, 1}, test::meet_kernel, flags, flags + 1, cells);
    launch_chain(other, cells + 2, 3);
    capgraph::launch(other, {1, 1}, test::meet_kernel, flags + 1, flags, cells);
    MUST(cudaDeviceSynchronize());
    CHECK(test::read_on(stream, cells) == 2 * (call + 1));
  });
}

LAYER_TEST("cooperative, cluster and programmatic launches keep their attributes",
           "[no-sanitizer]") {
  test::skip_without_clusters();
  const Stats stats = compare_deferred(24, [&](unsigned* cells, unsigned call) {
    for (unsigned i = 0; i < 8; ++i) {
      const auto probe = [&](const LaunchConfig& config, unsigned value) {
        capgraph::launch(stream, config, test::launch_probe_kernel, cells, value);
      };
      switch ((i * (1 + (call % 3)) + (call / 12)) % 6) {
        case 0: probe(LaunchConfig(2, 32).cooperative(), call | test::ask_grid); break;
        case 1: probe(LaunchConfig(4, 32).cluster(2 + (call % 2 * 2)), call); break;
        case 2: probe({2, 32, 16 * (call % 4)}, call); break;
        case 3: capgraph::launch(stream, {2, 32}, test::pair_probe_kernel, cells, call); break;
        default:
          capgraph::launch(stream, LaunchConfig(1, 1).programmatic(), test::programmatic_kernel,
                           cells, call);
      }
    }
  });
  CHECK(stats.launches_in_graphs * 4 > stats.launches_seen * 3);
}

LAYER_TEST("a cooperative grid that is too large fails at its launch") {
  compare_deferred(4, [&](unsigned* cells, unsigned call) {
    std::array<void*, 2> arguments = {static_cast<void*>(&cells), &call};
    const auto launch = [&](unsigned blocks) {
      return cudaLaunchCooperativeKernel(reinterpret_cast<const void*>(test::launch_probe_kernel),
                                         blocks, 32, arguments.data(), 0, stream);
    };
    for (int i = 0; i < 4; ++i) MUST(launch(2));
    CHECK(launch(1'000'000) == cudaErrorCooperativeLaunchTooLarge);
    cudaGetLastError();
  });
}

LAYER_TEST("a stream's priority reaches its deferred kernels", "[no-sanitizer]") {
  int least = 0;
  int greatest = 0;
  int processors = 0;
  MUST(cudaDeviceGetStreamPriorityRange(&least, &greatest));
  MUST(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
  const bool is_urgent = GENERATE(false, true);
  cudaStream_t on = nullptr;
  MUST(cudaStreamCreateWithPriority(&on, cudaStreamNonBlocking, is_urgent ? greatest : least));
  auto* const ends = reinterpret_cast<unsigned long long*>(cell.get());
  capgraph::CapturedRegion region;
  for (int call = 0; call < 5; ++call) {
    // A hundred waves of blocks fill the card, and only an urgent kernel gets in between two.
    capgraph::launch(stream, {static_cast<unsigned>(200 * processors), 1024}, test::timed_kernel,
                     200U, ends);
    region.run(on, [&] {
      for (int i = 0; i < 4; ++i) capgraph::launch(on, {1, 1024}, test::timed_kernel, 1U, ends + 1);
    });
    MUST(cudaDeviceSynchronize());
  }
  std::array<long long, 2> ended{};
  MUST(cudaMemcpy(ended.data(), ends, sizeof ended, cudaMemcpyDeviceToHost));
  CHECK((ended[0] - ended[1] > 5'000'000) == is_urgent);
  CHECK(region.stats().launches >= 3);
  MUST(cudaStreamDestroy(on));
}

LAYER_TEST("a stream's access policy window may change between launches") {
  const Stats stats = compare_deferred(8, [&](unsigned* cells, unsigned call) {
    for (const std::size_t bytes : {std::size_t{1024}, std::size_t{0}}) {
      cudaStreamAttrValue value{};
      value.accessPolicyWindow = {cells, bytes, 1, cudaAccessPropertyPersisting,
                                  cudaAccessPropertyStreaming};
      MUST(cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &value));
      launch_chain(stream, cells, 4, call);
    }
  });
  // The two windows can't share an executable.
  CHECK(stats.instantiations >= 2);
  CHECK(stats.launches >= 15);
}

LAYER_TEST("branches and loops stay on the device, and uploads and values follow the host") {
  capgraph::DeviceValue<int> left;
  const Stats stats = compare_deferred(8, [&](unsigned* cells, unsigned call) {
    left.set(stream, static_cast<int>(call % 4));
    capgraph::upload(stream, cells + 1, &call, sizeof call);
    launch_chain(stream, cells, 3, call);
    capgraph::if_then(stream, left.get(), [&](cudaStream_t on) { test::mix(on, cells, call); });
    capgraph::while_loop(stream, left.get(), [&](cudaStream_t on) {
      test::absorb(on, cells, cells + 1);
      capgraph::launch(on, {1, 1}, test::add_kernel, left.get(), -1);
    });
    launch_chain(stream, cells, 3);
  });
  // Eagerly, the condition would be read back on every pass.
  CHECK(test::count_cuts(stats, "cudaStreamSynchronize") <= 2);
}

LAYER_TEST("a module may be unloaded and replaced, in the body and between calls",
           "[no-sanitizer]") {
  const bool in_body = GENERATE(false, true);
  CUmodule module = nullptr;
  CUfunction store = nullptr;
  const auto replace = [&](unsigned constant) {
    // A new limit makes the layer doubt launches, but it mustn't lose track of their modules.
    MUST(cudaFuncSetAttribute(reinterpret_cast<const void*>(test::timed_kernel),
                              cudaFuncAttributeMaxDynamicSharedMemorySize,
                              static_cast<int>(constant)));
    if (module != nullptr) MUST(DRIVER_FUNCTION(cuModuleUnload)(module));
    MUST(DRIVER_FUNCTION(cuModuleLoadData)(&module, test::store_ptx(static_cast<int>(constant))));
    MUST(DRIVER_FUNCTION(cuModuleGetFunction)(&store, module, "store"));
  };
  capgraph::CapturedRegion region;
  auto* const launch = DRIVER_FUNCTION(cuLaunchKernel);
  replace(0);
  for (unsigned call = 0; call < 12; ++call) {
    region.run(stream, [&] {
      for (unsigned i = 0; i < 6; ++i) {
        unsigned* target = cell + i;
        std::array<void*, 2> arguments = {static_cast<void*>(&target), &i};
        MUST(launch(store, 1, 1, 1, 1, 1, 1, 0, stream, arguments.data(), nullptr));
      }
      if (in_body && call % 3 == 2) replace(100 * (call + 1));
    });
    CHECK(cell.read(5) == 5 + (call / 3 * 300));
    if (!in_body && call % 3 == 2) replace(100 * (call + 1));
  }
  CHECK(region.stats().launches >= 12);
  MUST(DRIVER_FUNCTION(cuModuleUnload)(module));
}

LAYER_TEST("a keyed body that replaces a buffer, or asks what a capture refuses, stays deferred") {
  const bool replaces = GENERATE(false, true);
  unsigned* buffer = nullptr;
  MUST(cudaMallocAsync(&buffer, 4, stream));
  const Stats stats = compare_keyed(
      5, [](unsigned) { return 1U; },
      [&](unsigned* cells, unsigned) {
        launch_chain(stream, cells, 4);
        unsigned flags = 0;
        if (!replaces) return MUST(cudaStreamGetFlags(stream, &flags));
        unsigned* const old = buffer;
        MUST(cudaMallocAsync(&buffer, 4, stream));
        MUST(cudaFreeAsync(old, stream));
      });
  CHECK(stats.deferred_calls == 5);
  CHECK_CONTAINS(stats.last_reason, replaces ? "cudaFreeAsync" : "cudaStreamGetFlags");
  MUST(cudaFreeAsync(buffer, stream));
}

LAYER_TEST("a kernel with large arguments goes straight to the driver, in its place") {
  const Stats stats = compare_deferred(6, [&](unsigned* cells, unsigned call) {
    launch_chain(stream, cells, 4 + call);
    test::add_last_of_many(stream, cells, call);
  });
  CHECK(test::count_cuts(stats, "a kernel with over 4 kB of arguments") == 5);
}
