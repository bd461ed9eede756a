// Work that graphs can't speed up, where a region should cost next to nothing.

#include "kernels.hpp"
#include "workload.hpp"

namespace bench {
namespace {

using Path = Workload::Path;

/// A sample spans a whole back-off period, so that the median counts the wasted attempts too.
Chain set_up(Workload& w, const char* way) {
  const example::Array<unsigned> data(words);
  w.writes(data);
  w.modes = {Mode::queued};
  w.iterations = 130;
  w.rounds = 7;
  w.ratios = {{Mode::queued, way, "eager", 1.10}};
  return {w.stream, data, 100};
}

void unrecordable(Workload& w) {
  const Chain chain = set_up(w, "CAPTURED");
  const auto body = [=](unsigned i) {
    chain.plain(i);
    example::check(cudaStreamSynchronize(chain.stream));
  };
  w.ways = {{"eager", body}};
  w.add_captured("CAPTURED", Path::eager, body);
}

void new_shapes(Workload& w) {
  const Chain chain = set_up(w, "CAPTURED");
  // The iteration's digits say where two memsets go.
  const auto body = [=](unsigned i) {
    const unsigned first = i % 50;
    const unsigned second = i / 50 % 50;
    for (const unsigned length : {first, second}) {
      Chain{chain.stream, chain.data, length}.plain(i);
      capgraph::memset_async(chain.stream, chain.data, 1, 4);
    }
    Chain{chain.stream, chain.data, 100 - first - second}.plain(i);
  };
  w.ways = {{"eager", body}};
  w.add_captured("CAPTURED", Path::eager, body);
}

void new_keys(Workload& w) {
  const Chain chain = set_up(w, "keyed");
  w.ways = {{"eager", [=](unsigned i) { chain.plain(i); }}};
  w.add_region("keyed", Path::eager, [=](capgraph::CapturedRegion& region, unsigned i) {
    region.run(chain.stream, capgraph::key(i), [&] { chain.plain(i); });
  });
}

void long_kernels(Workload& w) {
  const example::Array<unsigned> data(words);
  w.writes(data);
  w.iterations = 2;
  w.rounds = 5;
  const auto body = [&w, data](unsigned iteration) {
    for (unsigned i = 0; i < 100; ++i) slow_step(w.stream, data, i + iteration, 100);
  };
  w.ways = {{"eager", body}};
  w.add_captured("CAPTURED", Path::recorded, body);
  w.ratios = {{Mode::queued, "CAPTURED", "eager", 1.03},
              {Mode::synced, "CAPTURED", "eager", 1.03},
              {Mode::synced, "CAPTURED, layer", "eager", 1.02}};
}

const Registration never("unrecordable", unrecordable);
const Registration shapes("new-shapes", new_shapes);
const Registration keys("new-keys", new_keys);
const Registration slow("long-kernels", long_kernels);

}  // namespace
}  // namespace bench
