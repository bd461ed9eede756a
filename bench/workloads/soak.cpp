// A million calls with churning keys and shapes on eight threads. Memory should stay flat.

#include "kernels.hpp"
#include "workload.hpp"

#include <future>
#include <list>
#include <random>

namespace bench {
namespace {

constexpr unsigned thread_count = 8;
constexpr unsigned phases = 10;
constexpr unsigned calls_per_phase = 1'000'000 / thread_count / phases;

class Worker {
 public:
  explicit Worker(unsigned seed) : random_(seed) {}

  /// The keys and shapes in use drift, so that old ones keep being evicted.
  void run_phase(capgraph::CapturedRegion& region) {
    for (unsigned call = 0; call < calls_per_phase; ++call, ++calls_) {
      const unsigned choice = (calls_ / 200) + static_cast<unsigned>(random_() % 2);
      const Chain chain{stream_, data_, 1 + (choice % 12)};
      const auto form = random_() % 3;
      const unsigned value = form == 0 ? choice : calls_;
      if (form == 0) {
        region.run(stream_, capgraph::key(choice, chain.data), [&] { chain.plain(value); });
      }
      if (form == 1) region.run(stream_, [&] { chain.plain(value); });
      if (form == 2) region.run(stream_, [&] { chain.launch(value); });
      for (unsigned i = 0; i < chain.length; ++i) {
        expected_ = (expected_ * 3) + chain.argument(i, value);
      }
    }
    stream_.wait();
  }

  [[nodiscard]] bool right() const { return data_.to_host().back() == expected_; }

 private:
  example::Stream stream_;
  example::Array<unsigned> data_{words};
  std::mt19937 random_;
  unsigned calls_ = 0;
  unsigned expected_ = 0;
};

std::vector<Figure> soak(const capgraph::Options& options) {
  capgraph::CapturedRegion region(options);
  std::list<Worker> workers;
  for (unsigned seed = 0; seed < thread_count; ++seed) workers.emplace_back(seed);
  double host = 0;
  double device = 0;
  for (unsigned phase = 0; phase < phases; ++phase) {
    std::list<std::future<void>> running;
    for (Worker& worker : workers) {
      running.push_back(std::async(std::launch::async, [&] { worker.run_phase(region); }));
    }
    for (std::future<void>& thread : running) thread.get();
    if (phase != 1) continue;
    host = host_megabytes();
    device = device_megabytes();
  }
  for (const Worker& worker : workers) example::expect(worker.right(), "the host's result");
  const capgraph::Stats stats = region.stats();
  return {{"calls", static_cast<double>(stats.calls), ""},
          {"graph launches", static_cast<double>(stats.launches), ""},
          {"evictions", static_cast<double>(stats.evictions), ""},
          {"host memory growth over the last 800,000 calls", host_megabytes() - host, "MB", 16},
          {"device memory growth over them", device_megabytes() - device, "MB", 16}};
}

/// With a limit that the layer's executables reach, so that those are evicted too.
std::vector<Figure> soak_with_layer() {
  constexpr double limit = 32;
  const double before = device_megabytes();
  const std::size_t usual = capgraph::set_memory_limit(static_cast<std::size_t>(limit * 1e6));
  std::vector<Figure> figures = soak({});
  figures.push_back({"device memory in use at the end, under a limit of 32 MB",
                     device_megabytes() - before, "MB"});
  capgraph::set_memory_limit(usual);
  return figures;
}

const Registration recorded(
    "soak", [](Workload& w) { w.figures = [] { return soak(without_layer()); }; }, false);
const Registration deferred("soak-layer", [](Workload& w) { w.figures = soak_with_layer; }, false);

}  // namespace
}  // namespace bench
