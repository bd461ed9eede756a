// An unchanged program under capgraph-run, and alone, in turn.

#include "workload.hpp"

#include <cstdio>
#include <filesystem>
#include <map>
#include <sstream>

namespace bench {
namespace {

struct Loop {
  double microseconds;
  std::string result;
};

std::map<std::string, Loop> run_program(bool deferred, const std::string& arguments = "") {
  const std::string folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  const std::string command = (deferred ? "'" + folder + "/../bin/capgraph-run' '" : "'") + folder +
                              "/ordinary' " + arguments;
  std::FILE* const pipe = popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor)
  example::expect(pipe != nullptr, "to start " + command);
  std::map<std::string, Loop> loops;
  std::array<char, 256> line{};
  while (std::fgets(line.data(), line.size(), pipe) != nullptr) {
    std::istringstream words(line.data());
    std::string name;
    words >> name;
    words >> loops[name].microseconds >> loops[name].result;
  }
  example::expect(pclose(pipe) == 0, "success from " + command);
  return loops;
}

/// From before the process exists until its first kernel has run.
double start_up_milliseconds(bool deferred) {
  const std::chrono::duration<double, std::micro> before =
      std::chrono::steady_clock::now().time_since_epoch();
  return (run_program(deferred, "start").at("started").microseconds - before.count()) / 1000;
}

std::vector<Figure> compare() {
  std::map<std::string, std::vector<double>> ratios;
  for (int round = 0; round < 3; ++round) {
    const std::map<std::string, Loop> alone = run_program(false);
    for (const auto& [name, loop] : run_program(true)) {
      example::expect(loop.result == alone.at(name).result, "the same result from " + name);
      ratios[name].push_back(loop.microseconds / alone.at(name).microseconds);
    }
  }
  // The quickest of each, since starting CUDA takes far longer, and varies by more.
  std::array<std::vector<double>, 2> starts;
  for (std::size_t run = 0; run < 10; ++run) {
    starts.at(run % 2).push_back(start_up_milliseconds(run % 2 == 1));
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
