// Loops in which holding launches can lose, each as a whole run under capgraph-run and alone.

#include "programs.hpp"
#include "programs/loop_rows.hpp"
#include "workload.hpp"

namespace bench {
namespace {

constexpr int rounds = 3;

/// For each loop that the command prints: the quickest of its runs under capgraph-run, as a share
/// of the quickest alone. The two take turns.
std::map<std::string, double> shares(const std::string& command, int turns) {
  std::array<std::map<std::string, double>, 2> quickest;
  std::map<std::string, std::string> results;
  for (int turn = 0; turn < 2 * turns; ++turn) {
    const bool deferred = turn % 2 == 1;
    for (const auto& [name, loop] :
         run_program(command, deferred ? Start::deferred : Start::alone)) {
      example::expect(results.try_emplace(name, loop.result).first->second == loop.result,
                      "the same result from loop " + name);
      double& time =
          quickest.at(deferred ? 1 : 0).try_emplace(name, loop.microseconds).first->second;
      time = std::min(time, loop.microseconds);
    }
  }
  for (auto& [name, time] : quickest[1]) time /= quickest[0].at(name);
  return quickest[1];
}

std::vector<Figure> time_rows() {
  std::vector<Figure> figures;
  for (const LoopRow& row : loop_rows()) {
    const std::string index = std::to_string(figures.size());
    figures.push_back({std::string(row.name) + " / alone",
                       shares("loops row " + index, rounds).at(index), "x", row.limit});
  }
  figures.push_back({"what two events report for one launch / alone",
                     shares("loops tuning", rounds).at("tuning"), "x", 1.05});
  return figures;
}

/// They run one after another in one process, so each begins with what the layer learnt from the
/// last.
std::vector<Figure> time_random_loops() {
  std::vector<std::pair<double, std::string>> all;
  for (const auto& [seed, share] : shares("loops random 1 200 100", 2)) {
    all.emplace_back(share, seed);
  }
  std::sort(all.rbegin(), all.rend());
  std::vector<Figure> figures = {
      {"the median of 200 loops / alone", all[all.size() / 2].first, "x", 1.00}};
  for (std::size_t i = 0; i < 5; ++i) {
    const LoopShape loop = random_loop(static_cast<std::uint32_t>(std::stoul(all[i].second)));
    figures.push_back({"seed " + all[i].second + ": " + loop.describe(), all[i].first, "x", 1.05});
  }
  return figures;
}

const Registration rows("ordinary-loops", [](Workload& w) { w.figures = time_rows; });
const Registration generated(
    "random-loops", [](Workload& w) { w.figures = time_random_loops; }, false);

}  // namespace
}  // namespace bench
