// Bodies that cost more to record than to launch. A region must notice, and settle near eager.

#include "kernels.hpp"
#include "workload.hpp"

#include <atomic>
#include <thread>

namespace bench {
namespace {

using Path = Workload::Path;

__global__ void table_kernel(unsigned* data, Table table) {
  *data = (*data * 3) + table.entries[7999];
}

Chain set_up(Workload& w, unsigned length, unsigned iterations, double limit) {
  const example::Array<unsigned> data(words);
  w.writes(data);
  w.iterations = iterations;
  w.rounds = 5;
  for (const Mode mode : w.modes) {
    w.ratios.push_back({mode, "CAPTURED", "eager", limit});
    w.ratios.push_back({mode, "CAPTURED, layer", "eager", limit});
  }
  return {w.stream, data, length, length};
}

/// Loops on `cudaMalloc` and `cudaFree` while it lives.
class BusyAllocator {
 public:
  BusyAllocator() = default;
  BusyAllocator(const BusyAllocator&) = delete;
  BusyAllocator& operator=(const BusyAllocator&) = delete;
  ~BusyAllocator() {
    stop_ = true;
    thread_.join();
  }

 private:
  std::atomic<bool> stop_{false};
  std::thread thread_{[this] {
    for (void* memory = nullptr; !stop_; cudaFree(memory)) {
      if (cudaMalloc(&memory, std::size_t{1} << 22U) != cudaSuccess) return;
    }
  }};
};

void busy_allocator(Workload& w) {
  w.modes = {Mode::queued};
  const Chain chain = set_up(w, 4, 100, 1.5);
  const auto body = [=](unsigned i) { chain.plain(i); };
  w.ways = {{"eager", body}};
  w.add_captured("CAPTURED", Path::eager, body);
  // Which way is faster changes with how the two threads are scheduled.
  w.ways[1].took_its_path = nullptr;
  w.figures = [&w, body, allocator = std::make_shared<BusyAllocator>()] {
    capgraph::CapturedRegion region(without_layer());
    const double spent = microseconds([&] {
      for (unsigned i = 0; i < 2000; ++i) region.run(w.stream, [&] { body(i); });
      w.stream.wait();
    });
    return std::vector<Figure>{{"a new region's first 2,000 calls", spent / 1e6, "s", 5}};
  };
}

/// How much longer a branch takes to record among a thousand than among a hundred.
Figure growth_with_branches(const std::function<void(unsigned)>& branches, cudaStream_t stream) {
  capgraph::Options options = without_layer();
  options.self_timing = false;
  capgraph::CapturedRegion region(options);
  const auto call = [&](unsigned count) {
    example::check(cudaStreamSynchronize(stream));
    return microseconds([&] { region.run(stream, [&] { branches(count); }); }) / count;
  };
  std::vector<double> ratios(9);
  for (double& ratio : ratios) ratio = call(1000) / call(100);
  example::expect(region.stats().instantiations == 2, "updates");
  return {"host time to record a branch: among 1,000 / among 100", median(ratios), "x", 1.5};
}

void many_branches(Workload& w, unsigned count) {
  w.modes = {Mode::synced};
  const Chain chain = set_up(w, 1, count > 100 ? 10 : 300, 1.15);
  const example::Array<int> flag(1);
  example::check(cudaMemset(flag, 1, sizeof(int)));
  const auto branches = [=](unsigned number) {
    for (unsigned i = 0; i < number; ++i) {
      capgraph::if_then(chain.stream, flag,
                        [&](cudaStream_t on) { Chain{on, chain.data, 1}.plain(i); });
    }
  };
  const auto body = [=](unsigned) { branches(count); };
  w.ways = {{"eager", body}};
  w.add_captured("CAPTURED", Path::eager, body);
  // Eager branches wait for the GPU, so the verdict depends on the card.
  w.ways[1].took_its_path = nullptr;
  if (count > 100) {
    w.figures = [=] { return std::vector{growth_with_branches(branches, chain.stream)}; };
  }
}

void large_arguments(Workload& w) {
  w.modes = {Mode::queued};
  const Chain chain = set_up(w, 200, 50, 1.15);
  const auto body = [=, table = std::make_shared<Table>()](unsigned iteration) {
    table->entries[7999] = iteration;
    for (unsigned i = 0; i < chain.length; ++i) {
      table_kernel<<<1, 1, 0, chain.stream>>>(chain.data, *table);
    }
  };
  w.ways = {{"eager", body}};
  w.add_captured("CAPTURED", Path::eager, body);
}

void one_kernel(Workload& w) {
  const Chain chain = set_up(w, 1, 1000, 1.10);
  w.rounds = 11;
  const auto body = [=](unsigned i) { chain.plain(i); };
  w.ways = {{"eager", body}};
  w.add_captured("CAPTURED", Path::eager, body);
}

const Registration allocator("busy-allocator", busy_allocator);
const Registration branching("if-then", many_branches, {4, 1000});
const Registration arguments("large-arguments", large_arguments);
const Registration single("one-kernel", one_kernel);

}  // namespace
}  // namespace bench
