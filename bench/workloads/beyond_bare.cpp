// Ways to beat a bare launch of a straight chain.

#include "baselines.hpp"
#include "kernels.hpp"

namespace bench {
namespace {

using Path = Workload::Path;

unsigned* set_up(Workload& w, std::size_t size = words) {
  const example::Array<unsigned> data(size);
  w.writes(data);
  w.modes = {Mode::synced};
  return data;
}

void branches(Workload& w) {
  unsigned* const data = set_up(w, 4 * std::size_t{words});
  const auto part = [data](cudaStream_t stream, int index) {
    Chain{stream, data + (index * std::ptrdiff_t{words}), 25}.plain(0);
  };
  const auto straight = [&w, part](unsigned) {
    for (int index = 0; index < 4; ++index) part(w.stream, index);
  };
  w.ways = {{"eager", straight}, bare_launch(w.stream, straight)};
  w.add_keyed("parallel, keyed", [&w, part](unsigned) { capgraph::parallel(w.stream, 4, part); });
  w.ratios = {{Mode::synced, "parallel, keyed", "bare launch", 0.50}};
}

void programmatic(Workload& w) {
  const Chain chain{w.stream, set_up(w), 100};
  const auto plain = [=](unsigned i) { chain.plain(i); };
  const auto early = [=](unsigned iteration) {
    for (unsigned i = 0; i < chain.length; ++i) {
      capgraph::launch(chain.stream, capgraph::LaunchConfig(blocks, threads).programmatic(),
                       programmatic_step_kernel, chain.data, chain.argument(i, iteration), words);
    }
  };
  w.ways = {{"eager", plain}, bare_launch(w.stream, plain)};
  w.add_keyed("programmatic, keyed", early);
  w.add_captured("programmatic, tape", Path::taped, early);
  w.ratios = {{Mode::synced, "programmatic, keyed", "bare launch", 0.75},
              {Mode::synced, "programmatic, tape", "bare launch"}};
}

void repeat(Workload& w) {
  constexpr int count = 1000;
  const Chain chain{w.stream, set_up(w), 1};
  w.iterations = 2;
  const auto one = [=](unsigned) { chain.plain(0); };
  const auto many = [](Way way) {
    way.step = [step = way.step](unsigned) {
      for (int i = 0; i < count; ++i) step(0);
    };
    return way;
  };
  w.ways = {many({"eager", one}), many(bare_launch(w.stream, one))};
  w.add_region("repeat", Path::replayed, [=](capgraph::CapturedRegion& region, unsigned) {
    region.repeat(chain.stream, count, capgraph::key(), [&] { one(0); });
  });
  w.ratios = {{Mode::synced, "repeat", "bare launch", 0.60}};
}

void while_loop(Workload& w) {
  unsigned* const data = set_up(w);
  w.iterations = 2;
  const auto left = std::make_shared<capgraph::DeviceValue<int>>();
  const auto seen = std::make_shared<capgraph::HostValue<int>>();
  const auto pass = [data, left](cudaStream_t stream) {
    Chain{stream, data, 9}.plain(0);
    capgraph::launch(stream, {1, 1}, count_down_kernel, left->get());
  };
  w.ways = {{"eager", [&w, left, seen, pass](unsigned) {
               left->set(w.stream, 100);
               do {
                 pass(w.stream);
                 seen->fetch(w.stream, left->get());
                 w.stream.wait();
               } while (seen->value() != 0);
             }}};
  w.add_keyed("while_loop, keyed", [&w, left, pass](unsigned) {
    left->set(w.stream, 100);
    capgraph::while_loop(w.stream, left->get(), pass);
  });
  w.ratios = {{Mode::synced, "while_loop, keyed", "eager", 0.40}};
}

const Registration forks("branches", branches);
const Registration edges("programmatic", programmatic);
const Registration unrolled("repeat", repeat);
const Registration loop("while-loop", while_loop);

}  // namespace
}  // namespace bench
