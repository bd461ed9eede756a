#include "workload.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>

namespace bench {

capgraph::Options without_layer() {
  capgraph::Options options;
  options.defer = false;
  return options;
}

std::shared_ptr<capgraph::CapturedRegion> Workload::add_region(const std::string& name, Path path,
                                                               const Step& step) {
  capgraph::Options options = without_layer();
  options.self_timing = self_timing;
  const auto region = std::make_shared<capgraph::CapturedRegion>(options);
  const auto took_path = [region, path] {
    const capgraph::Stats stats = region->stats();
    const std::array counts = {stats.updates - std::min(stats.updates, stats.taped_runs),
                               stats.taped_runs, stats.replays, stats.eager_runs};
    return counts.at(static_cast<std::size_t>(path)) * 10 >= stats.calls * 9;
  };
  ways.push_back(
      {name, [region, step](unsigned iteration) { step(*region, iteration); }, false, took_path});
  add_layer_region(name + ", layer", step);
  ways.back().without_layer = name;
  return region;
}

std::shared_ptr<capgraph::CapturedRegion> Workload::add_layer_region(const std::string& name,
                                                                     const Step& step) {
  const auto region = std::make_shared<capgraph::CapturedRegion>();
  const auto took_path = [region] {
    const capgraph::Stats stats = region->stats();
    return (stats.deferred_calls + stats.replays) * 10 >= stats.calls * 9;
  };
  ways.push_back(
      {name, [region, step](unsigned iteration) { step(*region, iteration); }, false, took_path});
  return region;
}

Registration::Registration(const char* name, void (*build)(Workload&), bool by_default) noexcept {
  all().push_back({name, build, by_default});
}

Registration::Registration(const char* name, void (*build)(Workload&, unsigned),
                           std::initializer_list<unsigned> sizes) noexcept {
  for (const unsigned size : sizes) {
    all().push_back({name + ("/" + std::to_string(size)),
                     [=](Workload& workload) { build(workload, size); }, true});
  }
}

std::vector<Registration::Entry>& Registration::all() {
  static std::vector<Entry> entries;
  return entries;
}

double device_megabytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  example::check(cudaDeviceSynchronize());
  example::check(cudaMemGetInfo(&free, &total));
  return static_cast<double>(total - free) / 1e6;
}

double host_megabytes() {
  double pages = 0;
  double resident = 0;
  std::ifstream("/proc/self/statm") >> pages >> resident;
  return resident * static_cast<double>(sysconf(_SC_PAGESIZE)) / 1e6;
}

double quantile(std::vector<double> values, double fraction) {
  std::sort(values.begin(), values.end());
  return values.at(
      static_cast<std::size_t>(std::lround(fraction * static_cast<double>(values.size() - 1))));
}

}  // namespace bench
