// What counts against the memory limit, besides nodes.

#include "support/gpu_kernels.hpp"
#include "support/rig.hpp"

using capgraph::CapturedRegion;
using test::check;

CUDA_TEST("kernel arguments count, also those that an update or a patch brings") {
  constexpr std::size_t launches = 100;
  capgraph::Options options = test::without_warm_up();
  options.tape = GENERATE(false, true);
  CapturedRegion region(options);
  const auto run = [&](bool bulky) {
    region.run(stream, [&] {
      for (std::size_t i = 0; i < launches; ++i) {
        bulky ? capgraph::launch(stream, {1, 1}, test::bulky_kernel, cell.get(), test::Bulky{})
              : capgraph::launch(stream, {1, 1}, test::mix_kernel, cell.get(), 1);
      }
    });
  };
  run(false);
  const std::size_t slim = region.stats().cached_bytes;
  for (int call = 0; call < 64; ++call) run(true);
  const std::size_t grown = region.stats().cached_bytes;
  CHECK(grown >= slim + (launches * sizeof(test::Bulky)));
  CHECK(region.stats().instantiations == 1);

  region.reset();
  run(true);
  CHECK(region.stats().cached_bytes == grown);
}

CUDA_TEST("arguments in a conditional body count") {
  CapturedRegion region(test::without_warm_up());
  region.run(stream, [&] {
    capgraph::if_then(stream, cell.as_int(), [&](cudaStream_t on) {
      for (int i = 0; i < 200; ++i) {
        capgraph::launch(on, {1, 1}, test::bulky_kernel, cell.get(), test::Bulky{});
      }
    });
  });
  CHECK(region.stats().cached_bytes > 200 * (sizeof(test::Bulky) + 2000));
}

CUDA_TEST("allocations that outlive their graphs count, and past the limit the body runs eagerly") {
  constexpr std::size_t limit = 256'000'000;
  const test::MemoryLimit scope(limit);
  const auto graph_memory = [] {
    std::uint64_t bytes = 0;
    check(cudaDeviceSynchronize());
    check(cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrUsedMemCurrent, &bytes));
    return bytes;
  };
  const std::uint64_t before = graph_memory();
  std::vector<CapturedRegion> regions(GENERATE(1U, 20U));
  std::vector<unsigned*> results;
  const auto run = [&](unsigned call) {
    regions[call / 2 % regions.size()].run(stream, [&] {
      test::mix(stream, cell + 1000, call);
      if (call % 2 == 0) return;
      check(cudaMallocAsync(&results.emplace_back(), 256, stream));
      check(cudaMemsetAsync(results.back(), 0, 256, stream));
      test::mix(stream, results.back(), call);
    });
  };
  for (unsigned call = 0; call < 600; ++call) run(call);
  CHECK(graph_memory() - before <= limit);
  CHECK_CONTAINS(log.text(), "set_memory_limit");
  REQUIRE(results.size() == 300);
  for (unsigned i = 0; i < results.size(); ++i) {
    test::absorb(stream, cell + i, results[i]);
    check(cudaFreeAsync(results[i], stream));
  }
  const std::vector<unsigned> values = cell.read_all();
  for (unsigned i = 0; i < results.size(); ++i) CHECK(values[i] == (2 * i) + 1);

  for (int call = 0; call < 300; ++call) run(0);
  CHECK(regions.front().stats().cached_graphs == 1);
}
