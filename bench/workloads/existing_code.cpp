// Loops as existing programs have them, which only the layer can turn into graphs.

#include "baselines.hpp"
#include "kernels.hpp"

namespace bench {
namespace {

using example::check;

unsigned* set_up(Workload& w) {
  const example::Array<unsigned> data(2 * std::size_t{words});
  w.writes(data);
  w.modes = {Mode::synced};
  return data;
}

void legacy_stream(Workload& w) {
  const Chain chain{nullptr, set_up(w), 10};
  w.iterations = 200;
  const auto read_back = [=] {
    unsigned first = 0;
    check(cudaMemcpy(&first, chain.data, sizeof first, cudaMemcpyDeviceToHost));
  };
  const auto body = [=](unsigned i) {
    chain.plain(i);
    read_back();
  };
  const RawExec exec =
      record_and_instantiate(w.stream, [&] { Chain{w.stream, chain.data, 10}.plain(0); });
  const auto bare = [=](unsigned) {
    check(cudaGraphLaunch(exec.get(), nullptr));
    read_back();
  };
  w.ways = {{"eager", body}, {"bare launch", bare, true}};
  w.add_deferred(nullptr, body);
  w.modes = {Mode::queued};  // The copy is the wait.
  w.ratios = {{Mode::queued, "CAPTURED, layer", "eager", 0.60},
              {Mode::queued, "CAPTURED, layer", "bare launch"}};
}

void random_order(Workload& w) {
  unsigned* const data = set_up(w);
  const auto body = [&w, data](unsigned iteration) {
    unsigned bits = (iteration + 1) * 2654435761U;
    for (unsigned i = 0, length = 90 + ((bits >> 8U) % 21); i < length; ++i) {
      bits = (bits * 1664525) + 1013904223;
      varied_step(w.stream, data, bits, bits >> 30U);
    }
  };
  w.ways = {{"eager", body}};
  const auto region = w.add_deferred(w.stream, body);
  w.ratios = {{Mode::synced, "CAPTURED, layer", "eager", 0.70}};
  // Up to the most that a stream keeps, so that none has been built only to be evicted.
  w.figures = [region] {
    return std::vector<Figure>{
        {"instantiations", static_cast<double>(region->stats().instantiations), "", 512}};
  };
}

/// A thread holds launches for one stream at a time, so no two of these share a graph.
void alternating_streams(Workload& w) {
  unsigned* const data = set_up(w);
  const auto body = [&w, data, other = example::Stream()](unsigned iteration) {
    for (unsigned i = 0; i < 50; ++i) {
      varied_step(w.stream, data, iteration + i, i);
      varied_step(other, data + words, iteration + i, i);
    }
    other.wait();
  };
  w.ways = {{"eager", body}};
  w.add_deferred(w.stream, body);
  w.ratios = {{Mode::synced, "CAPTURED, layer", "eager", 1.10}};
}

const Registration legacy("legacy-stream", legacy_stream);
const Registration unordered("random-order", random_order);
const Registration alternating("alternating-streams", alternating_streams);

}  // namespace
}  // namespace bench
