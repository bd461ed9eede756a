#include "common/segment_summary.hpp"

#include <algorithm>

namespace capgraph::detail {
namespace {

std::string in_tenths(std::uint64_t tenths) {
  return std::to_string(tenths / 10) + "." + std::to_string(tenths % 10);
}

}  // namespace

void add_tally(Stats& stats, const SharedTally& tally) noexcept {
  stats.launches_seen += tally[Count::launches];
  stats.launches_in_graphs += tally[Count::launches_in_graphs];
  stats.launches += tally[Count::graphs];
  stats.instantiations += tally[Count::instantiations];
  stats.patched_nodes += tally[Count::patched_nodes];
}

void add_cut(std::vector<Stats::Cut>& cuts, std::string_view cause, std::uint64_t count) {
  auto known = std::find_if(cuts.begin(), cuts.end(),
                            [&](const Stats::Cut& cut) { return cut.cause == cause; });
  if (known == cuts.end()) known = cuts.insert(known, {std::string(cause), 0});
  known->count += count;
  for (; known != cuts.begin() && known[-1].count < known->count; --known) {
    std::swap(known[-1], *known);
  }
}

std::string summarize_segments(const Stats& stats) {
  using std::to_string;
  // An inner scope's graphs may hold launches from before it began.
  const std::uint64_t sent = std::min(stats.launches_in_graphs, stats.launches_seen);
  const std::string seen = to_string(stats.launches_seen) + " launches, ";
  if (sent == 0) return seen + "none of them sent in a graph";
  const std::uint64_t graphs =
      stats.launches - std::min(stats.launches - 1, stats.replays + stats.captures);
  return seen + to_string(100 * sent / stats.launches_seen) + "% of them sent in graphs, " +
         in_tenths(10 * stats.launches_in_graphs / graphs) + " to a graph";
}

std::string summarize_cuts(const std::vector<Stats::Cut>& cuts) {
  constexpr std::size_t most = 5;
  std::string list;
  for (std::size_t i = 0; i < std::min(cuts.size(), most); ++i) {
    list += (i > 0 ? ", " : "") + cuts[i].cause + " (" + std::to_string(cuts[i].count) + ")";
  }
  return list;
}

std::string time_in_words(std::uint64_t nanoseconds) {
  if (nanoseconds >= 10'000'000'000) return in_tenths(nanoseconds / 100'000'000) + " s";
  if (nanoseconds >= 100'000 || nanoseconds == 0) return in_tenths(nanoseconds / 100'000) + " ms";
  return "0." + std::to_string(1000 + (nanoseconds / 1000)).substr(1) + " ms";
}

std::string summarize_times(const SharedTally& tally) {
  const std::uint64_t building = tally[Count::building_ns];
  const std::uint64_t patching = tally[Count::patching_ns];
  return "sending took " + time_in_words(building + patching + tally[Count::launching_ns]) +
         ", of which building " + time_in_words(building) + " and patching " +
         time_in_words(patching);
}

}  // namespace capgraph::detail
