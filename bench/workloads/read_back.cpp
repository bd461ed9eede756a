// Ways to bring one word back to the host after ten kernels.

#include "kernels.hpp"
#include "workload.hpp"

namespace bench {
namespace {

void read_back(Workload& w) {
  const example::Array<unsigned> data(words);
  w.writes(data);
  w.modes = {Mode::synced};
  w.iterations = 200;
  w.self_timing = false;  // A graph with a host node is close to eager, and a region may give up.
  const Chain chain{w.stream, data, 10};
  const auto pageable = std::make_shared<unsigned>();
  const auto pinned = std::make_shared<capgraph::HostValue<unsigned>>();

  const auto blocking_copy = [=](unsigned i) {
    chain.plain(i);
    example::check(
        cudaMemcpyAsync(pageable.get(), data, sizeof(unsigned), cudaMemcpyDefault, chain.stream));
  };
  w.ways = {{"eager", blocking_copy}};
  w.add_captured("HostValue", Workload::Path::recorded, [=](unsigned i) {
    chain.plain(i);
    pinned->fetch(chain.stream, data);
  });
  w.add_captured("to pinned", Workload::Path::recorded, [=](unsigned i) {
    chain.plain(i);
    capgraph::download(chain.stream, pinned->get(), data, sizeof(unsigned));
  });
  w.add_captured("to pageable", Workload::Path::recorded, [=](unsigned i) {
    chain.plain(i);
    capgraph::download(chain.stream, pageable.get(), data, sizeof(unsigned));
  });
  w.ratios = {{Mode::synced, "to pinned", "HostValue", 1.10},
              {Mode::synced, "to pageable", "HostValue"}};
}

const Registration download("download", read_back);

}  // namespace
}  // namespace bench
