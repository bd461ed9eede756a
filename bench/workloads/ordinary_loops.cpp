// Loops in which holding launches can lose, each as a whole run under capgraph-run and alone.

#include "programs.hpp"
#include "programs/loop_rows.hpp"
#include "workload.hpp"

#include <numeric>

namespace bench {
namespace {

constexpr int rounds = 9;

/// For each loop that the command prints: its median time under capgraph-run, as a share of
/// its median time alone. The two take turns.
std::map<std::string, double> shares(const std::string& command, int turns) {
  std::map<std::string, std::array<std::vector<double>, 2>> times;
  std::map<std::string, std::string> results;
  for (int turn = 0; turn < 2 * turns; ++turn) {
    const bool is_baseline = turn % 2 == 0;
    for (const auto& [name, loop] :
         run_program(command, is_baseline ? Start::alone : Start::deferred)) {
      example::expect(results.try_emplace(name, loop.result).first->second == loop.result,
                      "the same result from loop " + name);
      times[name].at(is_baseline ? 0 : 1).push_back(loop.microseconds);
    }
  }
  std::map<std::string, double> found;
  for (const auto& [name, both] : times) found[name] = median(both[1]) / median(both[0]);
  return found;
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

/// Shares and their seeds, the worst first. The loops run one after another in one process, so each
/// begins with what the layer learnt from the last.
std::vector<std::pair<double, std::uint32_t>> rank(const std::vector<std::uint32_t>& seeds,
                                                   int turns) {
  std::string command = "loops random";
  for (const std::uint32_t seed : seeds) command += " " + std::to_string(seed);
  std::vector<std::pair<double, std::uint32_t>> ranked;
  for (const auto& [seed, share] : shares(command, turns)) {
    ranked.emplace_back(share, static_cast<std::uint32_t>(std::stoul(seed)));
  }
  std::sort(ranked.rbegin(), ranked.rend());
  return ranked;
}

std::vector<Figure> time_random_loops() {
  std::vector<std::uint32_t> seeds(200);
  std::iota(seeds.begin(), seeds.end(), 1);
  const auto all = rank(seeds, 3);
  std::vector<Figure> figures = {
      {"the median of 200 loops / alone", all[all.size() / 2].first, "x", 1.00},
      {"the worst of them in three runs / alone", all[0].first, "x"}};
  // The worst of many short measurements owes much to noise, so the worst are measured again.
  seeds.resize(16);
  for (std::size_t i = 0; i < seeds.size(); ++i) seeds[i] = all[i].second;
  auto worst = rank(seeds, 9);
  worst.resize(5);
  for (const auto& [share, seed] : worst) {
    figures.push_back(
        {"seed " + std::to_string(seed) + ": " + random_loop(seed).describe(), share, "x", 1.05});
  }
  return figures;
}

const Registration rows("ordinary-loops", [](Workload& w) { w.figures = time_rows; });
const Registration generated(
    "random-loops", [](Workload& w) { w.figures = time_random_loops; }, false);

}  // namespace
}  // namespace bench
