// Launch overhead: straight chains of small kernels.

#include "baselines.hpp"
#include "kernels.hpp"

#include <algorithm>

namespace bench {
namespace {

using Path = Workload::Path;

/// Adds the ways that follow changing arguments.
Chain add_chain(Workload& w, unsigned length, unsigned changing, unsigned resized = 0) {
  const example::Array<unsigned> data(words);
  w.writes(data);
  w.iterations = std::clamp(4000 / length, 5U, 200U);
  // Or one kernel would run eagerly, as "one-kernel" shows, and so might many changing grids.
  // The longest chains get so few calls that one trial of eager ones would be over a tenth of them.
  w.self_timing = length > 1 && length < 1000 && resized == 0;
  const Chain chain{w.stream, data, length, changing, resized};
  const auto plain = [=](unsigned i) { chain.plain(i); };
  w.ways = {{"eager", plain}, record_and_update(w.stream, plain)};
  w.add_captured("CAPTURED", Path::recorded, plain);
  w.add_captured("tape, launch", Path::taped, [=](unsigned i) { chain.launch(i); });
  w.add_captured("tape, intercepted", Path::taped, [=](unsigned i) { chain.intercepted(i); });
  return chain;
}

void one_changing(Workload& w, unsigned length) {
  const Chain chain = add_chain(w, length, 1);
  const auto plain = [=](unsigned i) { chain.plain(i); };
  w.add_keyed("keyed", plain);
  w.ways.push_back(bare_launch(w.stream, plain));
  const double target = length == 100 ? 1 : 0;
  w.ratios = {{Mode::queued, "CAPTURED", "eager", 0.35 * target},
              {Mode::synced, "CAPTURED", "hand-written", 1.30 * target},
              {Mode::synced, "tape, launch", "bare launch", 1.12 * target},
              {Mode::synced, "tape, intercepted", "bare launch", 1.25 * target},
              {Mode::synced, "keyed", "bare launch", 1.02 * target},
              {Mode::synced, "CAPTURED, layer", "bare launch", 1.15 * target},
              {Mode::synced, "CAPTURED, layer", "eager", length == 1 ? 1.05 : 0}};
}

void all_changing(Workload& w, unsigned length) {
  add_chain(w, length, length);
  w.same_iterations = false;
  w.modes = {Mode::synced};
  const double target = length == 100 ? 0.85 : 0;
  w.ratios = {{Mode::synced, "tape, launch", "hand-written", target},
              {Mode::synced, "tape, intercepted", "hand-written", target},
              {Mode::synced, "CAPTURED, layer", "hand-written", length == 100 ? 0.75 : 0}};
}

/// The hand-written way leaves %nclusterid stale, which these kernels don't read.
void changing_grids(Workload& w, unsigned resized) {
  add_chain(w, 100, resized, resized);
  w.modes = {Mode::synced};
  w.ratios = {{Mode::synced, "CAPTURED", "eager"},
              {Mode::synced, "tape, launch", "eager"},
              {Mode::synced, "CAPTURED, layer", "eager"}};
}

void no_region(Workload& w, unsigned length) {
  const example::Array<unsigned> data(words);
  w.writes(data);
  w.modes = {Mode::synced};
  w.iterations = std::max(1000 / length, 2U);
  w.rounds = 31;
  const Chain chain{w.stream, data, length};
  w.ways = {{"eager", [=](unsigned i) { chain.plain(i); }},
            {"launch", [=](unsigned i) { chain.launch(i); }},
            {"intercepted", [=](unsigned i) { chain.intercepted(i); }}};
  const double target = length == 100 ? 1.03 : 0;
  w.ratios = {{Mode::synced, "launch", "eager", target},
              {Mode::synced, "intercepted", "eager", target}};
}

void eight_shapes(Workload& w) {
  const example::Array<unsigned> data(words);
  w.writes(data);
  w.modes = {Mode::queued};
  w.iterations = 40;
  const auto body = [&w, data](unsigned i) { Chain{w.stream, data, 96 + (i % 8)}.plain(i); };
  w.ways = {{"eager", body}, record_and_update(w.stream, body)};
  const auto region = w.add_captured("CAPTURED", Path::recorded, body);
  w.ratios = {{Mode::queued, "CAPTURED", "hand-written", 0.5}};
  w.figures = [region] {
    return std::vector<Figure>{
        {"instantiations", static_cast<double>(region->stats().instantiations), "", 8}};
  };
}

const Registration chains("chain", one_changing, {1, 10, 100, 1000});
const Registration changing("all-changing", all_changing, {10, 100, 1000});
const Registration grids("changing-grids", changing_grids, {1, 10, 100});
const Registration outside("no-region", no_region, {10, 100, 1000});
const Registration shapes("eight-shapes", eight_shapes);

}  // namespace
}  // namespace bench
