// What capgraph-run's report costs, and whether its advice is right.

#include "programs.hpp"
#include "workload.hpp"

#include <nlohmann/json.hpp>

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace bench {
namespace {

struct Reported {
  std::map<std::string, Loop> loops;
  nlohmann::json top_row;
};

Reported run_with_report(const std::string& command) {
  const std::string path =
      std::filesystem::temp_directory_path() / ("capgraph-bench-" + std::to_string(getpid()));
  const auto loops = run_program(command, Start::deferred, "--json '" + path + "'");
  const nlohmann::json json = nlohmann::json::parse(std::ifstream(path));
  std::filesystem::remove(path);
  return {loops, json.at("report").at("processes").at(0).at("places").at(0)};
}

std::vector<Figure> time_reports() {
  std::map<std::string, std::vector<double>> shares;
  for (int round = 0; round < 5; ++round) {
    const auto without = run_program("round_trips", Start::deferred);
    for (const auto& [name, loop] : run_with_report("round_trips").loops) {
      shares[name].push_back(loop.microseconds / without.at(name).microseconds);
    }
  }
  std::vector<Figure> figures;
  std::vector<double> medians;
  for (const auto& [name, rounds] : shares) {
    medians.push_back(median(rounds));
    figures.push_back({name + ", with a report / without", medians.back(), "x", 1.05});
  }
  figures.push_back({"the median of those", median(medians), "x", 1.05});
  return figures;
}

std::vector<Figure> check_advice() {
  std::vector<Figure> figures;
  for (const std::string name : {"read", "read-64k", "long-kernels", "host-work", "wait-read",
                                 "flag", "to-pinned", "dots", "thrust", "wait-each"}) {
    const auto [loops, row] = run_with_report("round_trips " + name);
    std::string without_row = "round_trips " + name + " " + row.at("line").dump();
    for (const auto& place : row.at("together_with")) without_row += " " + place.at("line").dump();
    const Loop& loop = loops.at(name);
    const double saved =
        loop.microseconds - run_with_report(without_row).loops.at(name).microseconds;
    const double predicted = row.at("estimated_saving_seconds").get<double>() * 1e6 / loop.passes;
    figures.push_back({name + ": the top row's estimate for a pass", predicted, "us"});
    figures.push_back({name + ": what removing it saved", saved, "us"});
    figures.push_back({name + ": the larger / the smaller",
                       std::max(saved, predicted) / std::max(std::min(saved, predicted), 0.01), "x",
                       2});
  }
  return figures;
}

const Registration cost("report-cost", [](Workload& w) { w.figures = time_reports; }, false);
const Registration advice("report-advice", [](Workload& w) { w.figures = check_advice; }, false);

}  // namespace
}  // namespace bench
