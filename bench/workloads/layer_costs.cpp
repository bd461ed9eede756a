// What the layer costs where it gains nothing, and what its steady state must not do.

#include "kernels.hpp"
#include "workload.hpp"

#include <cuda.h>
#include <dlfcn.h>

#include <future>
#include <list>

namespace test {
std::size_t allocation_count();
}  // namespace test

namespace {

/// While it is set, this thread's calls of `malloc` are counted by the object that makes them.
thread_local const void* watched_object = nullptr;
thread_local std::size_t watched_allocations = 0;

const void* object_of(const void* address) {
  Dl_info info{};
  return dladdr(address, &info) != 0 ? info.dli_fbase : nullptr;
}

}  // namespace

// The layer has a C++ runtime of its own, so its allocations show only here.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" void* __libc_malloc(std::size_t size);
extern "C" void* malloc(std::size_t size) noexcept {
  if (watched_object != nullptr && object_of(__builtin_return_address(0)) == watched_object) {
    ++watched_allocations;
  }
  return __libc_malloc(size);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace bench {
namespace {

using example::check;

/// One process can launch both ways, because libc's own dlsym still finds the driver's function.
void outside_regions(Workload& w) {
  const example::Array<unsigned> data(words);
  w.writes(data);
  w.modes = {Mode::synced};
  w.iterations = 10;
  w.rounds = 61;
  cudaFunction_t kernel = nullptr;
  check(cudaGetFuncBySymbol(&kernel, reinterpret_cast<const void*>(step_kernel)));
  const auto through = [&w, data, kernel](decltype(dlsym)* look_up) {
    auto* const launch = reinterpret_cast<decltype(cuLaunchKernel)*>(
        look_up(dlopen("libcuda.so.1", RTLD_NOW), "cuLaunchKernel"));
    return [&w, data, kernel, launch](unsigned value) {
      unsigned* target = data;
      unsigned size = words;
      std::array<void*, 3> arguments = {static_cast<void*>(&target), &value, &size};
      for (int i = 0; i < 100; ++i) {
        check(launch(kernel, blocks, 1, 1, threads, 1, 1, 0, w.stream, arguments.data(), nullptr));
      }
    };
  };
  auto* const libc_dlsym =
      reinterpret_cast<decltype(dlsym)*>(dlsym(dlopen("libc.so.6", RTLD_NOW), "dlsym"));
  example::expect(libc_dlsym != nullptr && libc_dlsym != dlsym, "the layer's dlsym");
  w.ways = {{"eager", through(libc_dlsym)}, {"through the layer", through(dlsym)}};
  w.ratios = {{Mode::synced, "through the layer", "eager", 1.02}};
}

Figure steady_allocations(const example::Stream& stream) {
  const example::Array<unsigned> data(words);
  capgraph::CapturedRegion region;
  unsigned i = 0;
  const auto count_until = [&](unsigned calls) {
    const std::size_t before = watched_allocations + test::allocation_count();
    watched_object = object_of(reinterpret_cast<const void*>(capgraph_defer_begin));
    for (; i < calls; ++i) {
      region.run(stream, [&] { Chain{stream, data, 100, 50}.plain(i); });
      stream.wait();
    }
    watched_object = nullptr;
    return static_cast<double>(watched_allocations + test::allocation_count() - before);
  };
  count_until(100);
  example::expect(watched_allocations > 0, "to see the layer allocate at first");
  return {"heap allocations in 500 steady calls", count_until(600), "", 0};
}

Figure cuts_by_other_threads() {
  struct Worker {
    example::Stream stream;
    example::Array<unsigned> data{words};
    capgraph::CapturedRegion region;
  };
  std::list<Worker> workers(8);
  std::list<std::future<void>> running;
  for (Worker& own : workers) {
    running.push_back(std::async(std::launch::async, [&own] {
      for (unsigned i = 0; i < 500; ++i) {
        own.region.run(own.stream, [&] { Chain{own.stream, own.data, 100}.plain(i); });
        own.stream.wait();
      }
    }));
  }
  for (std::future<void>& thread : running) thread.get();
  double cuts = 0;
  for (const Worker& own : workers) {
    const capgraph::Stats stats = own.region.stats();
    example::expect(stats.launches > 0, "graphs on every thread");
    for (const capgraph::Stats::Cut& cut : stats.cuts) {
      if (cut.cause == "a call on another thread") cuts += static_cast<double>(cut.count);
    }
  }
  return {"eight threads: segments cut by another thread", cuts, "", 0};
}

void costs(Workload& w) {
  w.figures = [&w] {
    return std::vector<Figure>{steady_allocations(w.stream), cuts_by_other_threads()};
  };
}

const Registration outside("layer-outside-regions", outside_regions);
const Registration steady("layer-costs", costs);

}  // namespace
}  // namespace bench
