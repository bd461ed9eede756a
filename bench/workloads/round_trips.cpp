// Loops that exchange small values with the GPU on every pass: alone, under capgraph-run, and with
// --skip-waits, in turn.

#include "programs.hpp"
#include "workload.hpp"

namespace bench {
namespace {

struct Row {
  const char* loop;
  const char* pass;
  double limit;
  double limit_when_skipping;
};

constexpr std::array<Row, 18> rows = {{
    {"read", "a 4-byte read", 0.50, 0.50},
    {"read-1k", "a 1 kB read", 0.85, 0.85},
    {"read-4k", "a 4 kB read", 0.85, 0.85},
    {"read-64k", "a 64 kB read", 0.85, 0.85},
    {"wait-read", "a wait and two reads", 0.38, 0.38},
    {"flag", "a flag uploaded and read", 0.55, 0.55},
    {"symbol", "a symbol written, and a read", 0.85, 0.85},
    {"clear", "two blocking memsets, and a read", 0.85, 0.85},
    {"to-pinned", "a copy to pinned memory, and a wait", 0.55, 0.55},
    {"from-pinned", "a copy from pinned memory, and a wait", 0.67, 0.67},
    {"dots", "two cuBLAS dot products", 0.70, 0.55},
    {"thrust", "thrust::transform and thrust::reduce", 0.62, 0.50},
    {"wait-each", "a wait after each of ten kernels", 0.85, 0.25},
    {"uploads", "two uploads and a memset, and no wait", 0.72, 0.72},
    {"halos", "sixteen 31 kB uploads among 80 kernels", 0.42, 0.42},
    {"host-work", "host work before the read", 0.66, 0.66},
    {"other-stream", "an upload for another stream", 0.70, 0.70},
    {"timed", "a wait and a reading of the clock", 0.65, 0.65},
}};

std::vector<Figure> compare() {
  std::map<std::pair<std::string, Start>, std::vector<double>> shares;
  for (int round = 0; round < 7; ++round) {
    const std::map<std::string, Loop> alone = run_program("round_trips", Start::alone);
    for (const Start start : {Start::deferred, Start::skipping_waits}) {
      for (const auto& [name, loop] : run_program("round_trips", start)) {
        example::expect(loop.result == alone.at(name).result, "the same result from " + name);
        shares[{name, start}].push_back(loop.microseconds / alone.at(name).microseconds);
      }
    }
  }
  std::vector<Figure> figures;
  for (const Row& row : rows) {
    const std::string pass = row.pass;
    figures.push_back(
        {pass + " / alone", median(shares.at({row.loop, Start::deferred})), "x", row.limit});
    figures.push_back({pass + ", --skip-waits / alone",
                       median(shares.at({row.loop, Start::skipping_waits})), "x",
                       row.limit_when_skipping});
  }
  return figures;
}

const Registration registration("round-trips", [](Workload& w) { w.figures = compare; });

}  // namespace
}  // namespace bench
