// An unchanged program under capgraph-run, and alone, in turn.

#include "programs.hpp"
#include "workload.hpp"

namespace bench {
namespace {

/// From before the process exists until its first kernel has run.
double start_up_milliseconds(Start start) {
  const std::chrono::duration<double, std::micro> before =
      std::chrono::steady_clock::now().time_since_epoch();
  return (run_program("ordinary start", start).at("started").microseconds - before.count()) / 1000;
}

std::vector<Figure> compare() {
  std::map<std::string, std::vector<double>> ratios;
  for (int round = 0; round < 3; ++round) {
    const std::map<std::string, Loop> alone = run_program("ordinary", Start::alone);
    for (const auto& [name, loop] : run_program("ordinary", Start::deferred)) {
      example::expect(loop.result == alone.at(name).result, "the same result from " + name);
      ratios[name].push_back(loop.microseconds / alone.at(name).microseconds);
    }
  }
  // The quickest of each, since starting CUDA takes far longer, and varies by more.
  std::array<std::vector<double>, 2> starts;
  for (std::size_t run = 0; run < 10; ++run) {
    starts.at(run % 2).push_back(
        start_up_milliseconds(run % 2 == 1 ? Start::deferred : Start::alone));
  }
  return {
      {"one kernel and a pointer swap / alone", median(ratios.at("swapping")), "x", 0.40},
      {"11 kernels and a dot product to the host / alone", median(ratios.at("solver")), "x", 0.60},
      {"100 us kernels, the host sleeping / alone", median(ratios.at("sleeping")), "x", 1.02},
      {"the host spinning on pinned memory / alone", median(ratios.at("spinning")), "x", 1.25},
      {"start-up beyond the program's own", quantile(starts[1], 0) - quantile(starts[0], 0), "ms",
       20}};
}

const Registration registration("whole-programs", [](Workload& w) { w.figures = compare; });

}  // namespace
}  // namespace bench
