// Branches that run side by side, on the host and on the GPU.

#include "support/gpu_kernels.hpp"
#include "support/rig.hpp"

#include <cstdlib>
#include <thread>

CUDA_TEST("threads that each use parallel in a region of their own don't meet", "[no-sanitizer]") {
  constexpr unsigned calls = 4000;
  std::array<capgraph::Stats, 4> stats;
  std::vector<std::thread> threads;
  threads.reserve(stats.size());
  for (std::size_t index = 0; index < stats.size(); ++index) {
    threads.emplace_back([&, index] {
      const test::Stream own;
      capgraph::CapturedRegion region;
      for (unsigned call = 0; call < calls; ++call) {
        region.run(own, [&] {
          capgraph::parallel(own, 2, [&](cudaStream_t on, int lane) {
            capgraph::launch(on, {1, 1}, test::add_kernel, cell.as_int() + (2 * index) + lane, 1);
          });
        });
      }
      cudaStreamSynchronize(own);
      stats.at(index) = region.stats();
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (std::size_t index = 0; index < 2 * stats.size(); ++index) CHECK(cell.read(index) == calls);
  for (const capgraph::Stats& of_one : stats) CHECK(of_one.launches == calls - 1);
}

// As a child, since nothing but the end of its process frees a GPU that has hung.
CUDA_TEST("child: conditionals side by side", "[.]") {
  constexpr unsigned calls = 2000;
  cell.write({1});
  const auto count = [&](cudaStream_t on, int index) {
    capgraph::launch(on, {1, 1}, test::add_kernel, cell.as_int() + 1 + index, 1);
  };
  capgraph::CapturedRegion region(test::without_warm_up());
  for (unsigned call = 0; call < calls; ++call) {
    region.run(stream, capgraph::key(), [&] {
      capgraph::if_then(stream, cell.as_int(), [&](cudaStream_t outer) {
        capgraph::parallel(outer, 5, [&](cudaStream_t lane, int index) {
          count(lane, index);
          if (index == 4) return;
          // Every other flag is zero, and those bodies are skipped.
          capgraph::if_then(lane, cell.as_int() + (100 * (index % 2)),
                            [&](cudaStream_t on) { count(on, 10 + index); });
        });
        count(outer, 5);
      });
    });
    if (call % 4 != 3) continue;
    if (!test::eventually([&] { return cudaStreamQuery(stream) != cudaErrorNotReady; })) {
      std::_Exit(1);
    }
  }
  CHECK(cell.read(6) == calls);
  CHECK(cell.read(11) == calls);
  CHECK(cell.read(12) == 0);
  CHECK(region.stats().replays == calls - 1);
}

CUDA_TEST("conditionals on parallel lanes inside a conditional body don't hang", "[no-sanitizer]") {
  CHECK_CONTAINS(test::run_child("child: conditionals side by side").output, "tally 1 0 0");
}
