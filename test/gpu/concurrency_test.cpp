// Branches that run side by side, on the host and on the GPU.

#include "support/driver_patch.hpp"
#include "support/gpu_kernels.hpp"
#include "support/rig.hpp"

#include <atomic>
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

CUDA_TEST("an executable with host nodes isn't destroyed until its launches are done",
          "[no-sanitizer]") {
  enum class Owner { region, graph, parent_graph, adopter };
  const Owner owner = GENERATE(Owner::region, Owner::graph, Owner::parent_graph, Owner::adopter);
  std::atomic<int> callbacks{0};
  const auto body = [&] { capgraph::on_host(stream, [&] { ++callbacks; }); };
  capgraph::Graph graph = capgraph::capture(stream, body);
  capgraph::Graph parent = capgraph::Graph::create();
  parent.add_child(graph);
  capgraph::GraphExec exec = (owner == Owner::parent_graph ? parent : graph).instantiate();
  if (owner == Owner::adopter) exec = capgraph::GraphExec::adopt(exec.release());
  capgraph::CapturedRegion region(test::without_warm_up());

  std::atomic<int> destroyed{0};
  PATCH_DRIVER(destroy, exec_destroy, [&](auto handle) {
    const CUresult status = destroy.real(handle);
    ++destroyed;
    return status;
  });
  const auto launch = [&] {
    owner == Owner::region ? region.run(stream, body) : exec.launch(stream);
  };
  launch();
  test::check(cudaStreamSynchronize(stream));
  test::Gate gate(stream);
  launch();
  owner == Owner::region ? region.reset() : static_cast<void>(exec = {});
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  CHECK(destroyed == 0);
  gate.open();
  CHECK(test::eventually([&] { return destroyed == 1; }));
  CHECK(callbacks == 2);
}
