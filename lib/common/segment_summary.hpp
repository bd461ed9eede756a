#pragma once

#include "common/record.hpp"

#include <capgraph/stats.hpp>

#include <string>
#include <string_view>

// What the layer did, in words. `report()` and the layer's own report share them.
namespace capgraph::detail {

/// Adds the counts that `Stats` has a member for.
void add_tally(Stats& stats, const SharedTally& tally) noexcept;

/// Adds `count` to the cause's entry, and keeps the most frequent first.
void add_cut(std::vector<Stats::Cut>& cuts, std::string_view cause, std::uint64_t count);

/// "1100 launches, 98% of them sent in graphs, 10.8 to a graph"
std::string summarize_segments(const Stats& stats);

/// "cudaMemcpy (100), cudaFree (2)": the first few.
std::string summarize_cuts(const std::vector<Stats::Cut>& cuts);

/// "0.034 ms", "3.1 ms" or "12.0 s"
std::string time_in_words(std::uint64_t nanoseconds);

/// "sending took 3.1 ms, of which building 1.2 ms and patching 0.4 ms"
std::string summarize_times(const SharedTally& tally);

}  // namespace capgraph::detail
