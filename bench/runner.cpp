#include "runner.hpp"

#include <map>

namespace bench {
namespace {

constexpr unsigned checked_iterations = 20;

std::string output_of(const Workload& workload, const Way& way, bool constant) {
  workload.reset();
  for (unsigned i = 0; i < checked_iterations; ++i) way.step(constant ? 0 : i);
  return workload.output();
}

void check_outputs(const Workload& workload) {
  std::array<std::string, 2> from_eager;
  for (const Way& way : workload.ways) {
    std::string& expected = from_eager.at(way.constant ? 1 : 0);
    if (expected.empty()) expected = output_of(workload, workload.ways.front(), way.constant);
    example::expect(expected.find_first_not_of('\0') != std::string::npos, "some output");
    example::expect(output_of(workload, way, way.constant) == expected,
                    "eager's output from " + way.name);
  }
}

using Samples = std::map<std::string, std::vector<double>>;

/// Each round starts with another way, so that none is always first. Round -1 warms up.
Samples take_samples(const Workload& workload, Mode mode, unsigned& first_iteration) {
  Samples samples;
  for (int round = -1; round < workload.rounds; ++round) {
    for (std::size_t turn = 0; turn < workload.ways.size(); ++turn) {
      const Way& way =
          workload.ways[(turn + static_cast<std::size_t>(round + 1)) % workload.ways.size()];
      const double spent = microseconds([&] {
        for (unsigned i = 0; i < workload.iterations; ++i) {
          way.step(first_iteration + i);
          if (mode == Mode::synced) workload.stream.wait();
        }
        if (mode == Mode::queued) workload.stream.wait();
      });
      if (round >= 0) samples[way.name].push_back(spent / workload.iterations);
      if (!workload.same_iterations || turn + 1 == workload.ways.size()) {
        first_iteration += workload.iterations;
      }
    }
  }
  return samples;
}

/// The median of the rounds' ratios, which a drift in the machine's speed doesn't move.
double ratio(const Samples& samples, const std::string& way, const std::string& baseline) {
  std::vector<double> ratios = samples.at(way);
  for (std::size_t round = 0; round < ratios.size(); ++round) {
    ratios[round] /= samples.at(baseline)[round];
  }
  return median(ratios);
}

void add_results(const Workload& workload, Mode mode, const Samples& samples, Result& result) {
  for (const Way& way : workload.ways) {
    const std::vector<double>& times = samples.at(way.name);
    result.timings.push_back({way.name, mode, median(times),
                              (quantile(times, 0.75) - quantile(times, 0.25)) / median(times),
                              ratio(samples, way.name, workload.ways.front().name)});
  }
  std::vector<Ratio> ratios = workload.ratios;
  for (const Way& way : workload.ways) {
    if (!way.without_layer.empty()) ratios.push_back({mode, way.name, way.without_layer, 1.10});
  }
  for (const Ratio& wanted : ratios) {
    if (wanted.mode != mode) continue;
    result.figures.push_back({wanted.way + " / " + wanted.baseline + ", " + to_string(mode),
                              ratio(samples, wanted.way, wanted.baseline), "x",
                              wanted.limit > 0 ? wanted.limit : -1});
  }
}

}  // namespace

const char* to_string(Mode mode) { return mode == Mode::queued ? "queued" : "synced"; }

Result run(const Registration::Entry& entry) {
  // The layer would otherwise begin with what it had learnt from the last workload.
  capgraph::reset_all();
  Workload workload;
  entry.build(workload);
  check_outputs(workload);

  Result result{entry.name, {}, {}};
  unsigned first_iteration = checked_iterations;
  for (const Mode mode : workload.modes) {
    add_results(workload, mode, take_samples(workload, mode, first_iteration), result);
  }
  for (const Way& way : workload.ways) {
    example::expect(!way.took_its_path || way.took_its_path(),
                    way.name + " to take its path:\n" + capgraph::report());
  }
  if (workload.figures) {
    for (const Figure& figure : workload.figures()) result.figures.push_back(figure);
  }
  example::check(cudaDeviceSynchronize());
  example::check(cudaGetLastError());
  return result;
}

}  // namespace bench
