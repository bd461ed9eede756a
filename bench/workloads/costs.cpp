// What a region costs besides its steady state: host time, first calls, memory, and growth with
// size.

#include "baselines.hpp"
#include "kernels.hpp"

namespace test {
std::size_t allocation_count();
}  // namespace test

namespace bench {
namespace {

using capgraph::CapturedRegion;

std::vector<Figure> keyed_hit(const example::Stream& stream, const Chain& chain) {
  const Way bare = bare_launch(stream, [&](unsigned i) { chain.plain(i); });
  CapturedRegion region(without_layer());
  const auto hit = [&] {
    region.run(stream, capgraph::key(chain.length, chain.data), [&] { chain.plain(0); });
  };
  const auto host_time = [&](const auto& action) {
    stream.wait();
    return microseconds(action);
  };
  std::vector<double> extra(1000);
  std::size_t allocations = 0;
  for (std::size_t i = 0; i < extra.size(); ++i) {
    if (i == 10) allocations = test::allocation_count();
    extra[i] = host_time(hit) - host_time([&] { bare.step(0); });
  }
  allocations = test::allocation_count() - allocations;
  example::expect(region.stats().replays == extra.size() - 2, "keyed hits");
  return {{"keyed hit: host time beyond a bare launch", median(extra), "us", 0.5},
          {"keyed hit: heap allocations", static_cast<double>(allocations), "", 0}};
}

void add_first_calls(const example::Stream& stream, const Chain& chain,
                     std::vector<Figure>& figures) {
  std::array<std::vector<double>, 3> times;
  for (int round = 0; round < 9; ++round) {
    CapturedRegion region(without_layer());
    for (std::vector<double>& call : times) {
      call.push_back(microseconds([&] {
        region.run(stream, [&] { chain.plain(0); });
        stream.wait();
      }));
    }
  }
  const std::string kernels = std::to_string(chain.length) + " kernels: ";
  figures.push_back({kernels + "first call (eager)", median(times[0]), "us"});
  figures.push_back({kernels + "second call (instantiates)", median(times[1]), "us"});
  figures.push_back({kernels + "third call (updates)", median(times[2]), "us"});
}

/// The driver keeps the memory of destroyed executables for new ones, so this counts only after
/// enough have been made to use that up.
Figure memory_per_executable(const Chain& chain, CapturedRegion& keeper) {
  const unsigned batch = chain.length >= 1000 ? 20 : 100;
  unsigned made = 0;
  const auto add_batch = [&] {
    const double before = device_megabytes();
    for (unsigned i = 0; i < batch; ++i) {
      keeper.prepare(chain.stream, capgraph::key(chain.length, made++), [&] { chain.plain(0); });
    }
    return device_megabytes() - before;
  };
  for (int tries = 0; tries < 10 && add_batch() == 0; ++tries) {
  }
  return {std::to_string(chain.length) + " kernels: device memory an executable",
          add_batch() / batch, "MB"};
}

Figure recording_growth(const example::Stream& stream, unsigned* data) {
  capgraph::Options options = without_layer();
  options.self_timing = false;
  CapturedRegion region(options);
  const auto call = [&](unsigned length, unsigned iteration) {
    stream.wait();
    return microseconds(
        [&] { region.run(stream, [&] { Chain{stream, data, length}.plain(iteration); }); });
  };
  std::vector<double> ratios(11);
  for (unsigned i = 0; i < ratios.size(); ++i) ratios[i] = call(10000, i) / call(1000, i);
  example::expect(region.stats().instantiations == 2, "updates");
  return {"host time of a call: 10,000 kernels / 1,000", median(ratios), "x", 12};
}

void costs(Workload& w) {
  w.figures = [&stream = w.stream] {
    const example::Array<unsigned> data(words);
    std::vector<Figure> figures = keyed_hit(stream, {stream, data, 100});
    for (const unsigned length : {10U, 100U, 1000U}) {
      add_first_calls(stream, {stream, data, length}, figures);
    }
    {
      CapturedRegion keeper;
      for (const unsigned length : {10U, 100U, 1000U}) {
        figures.push_back(memory_per_executable({stream, data, length}, keeper));
      }
    }
    figures.push_back(recording_growth(stream, data));
    return figures;
  };
}

const Registration overheads("costs", costs);

}  // namespace
}  // namespace bench
