// Speed when graphs don't fit under the memory limit, and real memory use against that limit.

#include "kernels.hpp"
#include "workload.hpp"

namespace bench {
namespace {

using capgraph::CapturedRegion;

/// A quarter more than the default limit.
constexpr double most_megabytes = 320;

__global__ void table_kernel(unsigned* data, Table table) { *data += table.entries[7999]; }

Chain set_up(Workload& w, const std::string& way, unsigned length) {
  const example::Array<unsigned> data(words);
  w.writes(data);
  w.modes = {Mode::queued};
  w.ratios = {{Mode::queued, way, "eager", 1.15}, {Mode::queued, way + ", layer", "eager", 1.15}};
  return {w.stream, data, length};
}

void many_regions(Workload& w, unsigned count) {
  const Chain chain = set_up(w, "CAPTURED", 10);
  w.iterations = count;
  w.rounds = 5;
  w.ways = {{"eager", [=](unsigned i) { chain.plain(i); }}};
  for (const bool layer : {false, true}) {
    const auto regions = std::make_shared<std::vector<CapturedRegion>>();
    while (regions->size() < count) {
      regions->emplace_back(layer ? capgraph::Options() : without_layer());
    }
    const auto step = [=](unsigned i) {
      (*regions)[i % count].run(chain.stream, [&] { chain.plain(i); });
    };
    // The first have graphs, and the last find no room.
    const auto took_its_path = [=] {
      const capgraph::Stats first = regions->front().stats();
      return layer ? first.deferred_calls == first.calls
                   : first.updates > 0 && regions->back().stats().updates == 0;
    };
    w.ways.push_back({layer ? "CAPTURED, layer" : "CAPTURED", step, false, took_its_path});
  }
}

/// The limit is lowered, since it takes 100,000 kernels to pass the default.
void too_large(Workload& w) {
  const Chain chain = set_up(w, "keyed", 400);
  w.iterations = 130;  // A whole pause, so that the median counts the wasted attempts too.
  w.rounds = 3;
  const std::shared_ptr<void> restore(nullptr, [usual = capgraph::set_memory_limit(1'000'000)](
                                                   void*) { capgraph::set_memory_limit(usual); });
  w.ways = {{"eager", [chain, restore](unsigned) { chain.plain(0); }}};
  w.add_region("keyed", Workload::Path::eager, [=](CapturedRegion& region, unsigned) {
    region.run(chain.stream, capgraph::key(), [&] { chain.plain(0); });
  });
}

/// The first call sets CUDA up, and isn't counted.
void measure_growth(Workload& w,
                    const std::function<void(CapturedRegion&, const Chain&, unsigned)>& call,
                    unsigned calls) {
  w.figures = [&w, call, calls] {
    const example::Array<unsigned> data(words);
    const Chain chain{w.stream, data, 1};
    CapturedRegion region(without_layer());
    call(region, chain, 0);
    const double device = device_megabytes();
    const double host = host_megabytes();
    for (unsigned i = 1; i < calls; ++i) call(region, chain, i);
    std::vector<Figure> figures = {
        {"device memory", device_megabytes() - device, "MB", most_megabytes},
        {"host memory", host_megabytes() - host, "MB", most_megabytes}};
    if (const auto counted = static_cast<double>(region.stats().cached_bytes); counted > 0) {
      figures.push_back({"counted for cached graphs", counted / 1e6, "MB"});
    }
    return figures;
  };
}

void memory_of_arguments(Workload& w) {
  const auto call = [table = std::make_shared<Table>()](CapturedRegion& region, const Chain& chain,
                                                        unsigned i) {
    region.run(chain.stream, capgraph::key(i / 2), [&] {
      for (int node = 0; node < 400; ++node) {
        table_kernel<<<1, 1, 0, chain.stream>>>(chain.data, *table);
      }
    });
  };
  measure_growth(w, call, 128);
}

void memory_of_nodes(Workload& w) {
  const auto call = [](CapturedRegion& region, const Chain& chain, unsigned i) {
    region.run(chain.stream, capgraph::key(i / 2),
               [&] { Chain{chain.stream, chain.data, 2000}.plain(0); });
  };
  measure_growth(w, call, 128);
}

void memory_of_tapes(Workload& w) {
  // Each length comes four times in a row, so that the region goes on making executables.
  const auto call = [](CapturedRegion& region, const Chain& chain, unsigned i) {
    region.run(chain.stream, [&] { Chain{chain.stream, chain.data, 2000 + (i / 4)}.launch(i); });
  };
  measure_growth(w, call, 160);
}

void memory_of_streams(Workload& w) {
  // Each stream has graphs of its own, for bursts of every length.
  const auto call = [streams = std::make_shared<std::vector<example::Stream>>(64)](
                        CapturedRegion& /*recording*/, const Chain& chain, unsigned i) {
    const example::Stream& stream = (*streams)[i % streams->size()];
    const capgraph::Deferred scope;
    for (int pass = 0; pass < 30; ++pass) {
      Chain{stream, chain.data, 1 + (i / 64 % 60)}.plain(0);
      stream.wait();
    }
  };
  measure_growth(w, call, 64 * 60);
}

void memory_of_results(Workload& w) {
  const auto results = std::make_shared<std::vector<std::shared_ptr<void>>>();
  const auto call = [results](CapturedRegion& region, const Chain& chain, unsigned i) {
    void* result = nullptr;
    region.run(chain.stream, [&] {
      if (i % 2 == 1) example::check(cudaMallocAsync(&result, 256, chain.stream));
      Chain{chain.stream, chain.data, 10}.plain(i);
    });
    results->emplace_back(result, cudaFree);
  };
  measure_growth(w, call, 2000);
}

void memory_of_upload(Workload& w) {
  w.figures = [&w] {
    const std::vector<char> host(std::size_t{1} << 30U, 1);
    const example::Array<char> device(host.size());
    CapturedRegion region(without_layer());
    const double before = host_megabytes();
    std::vector<double> ratios(3);
    for (double& ratio : ratios) {
      ratio = microseconds([&] {
        region.run(w.stream, [&] { capgraph::upload(w.stream, device, host.data(), host.size()); });
        w.stream.wait();
      });
      ratio /= microseconds(
          [&] { example::check(cudaMemcpy(device, host.data(), host.size(), cudaMemcpyDefault)); });
    }
    return std::vector<Figure>{
        {"host memory after uploads of 1 GiB", host_megabytes() - before, "MB", 64},
        {"time / cudaMemcpy's", median(ratios), "x"}};
  };
}

const Registration regions("many-regions", many_regions, {2000, 4000});
const Registration large("too-large", too_large);

// Only by name: the driver reuses what earlier workloads have freed, which would hide the growth.
const Registration arguments("memory-of-arguments", memory_of_arguments, false);
const Registration nodes("memory-of-nodes", memory_of_nodes, false);
const Registration tapes("memory-of-tapes", memory_of_tapes, false);
const Registration streams("memory-of-streams", memory_of_streams, false);
const Registration results("memory-of-results", memory_of_results, false);
const Registration upload("memory-of-upload", memory_of_upload, false);

}  // namespace
}  // namespace bench
