#include "common/segment_summary.hpp"

#include <catch2/catch_test_macros.hpp>

using capgraph::detail::add_cut;
using capgraph::detail::summarize_cuts;
using capgraph::detail::summarize_segments;

TEST_CASE("cuts are added up by cause, and the five most frequent are listed first") {
  std::vector<capgraph::Stats::Cut> cuts;
  CHECK(summarize_cuts(cuts).empty());
  for (const char* cause : {"a", "b", "c", "d", "e", "f"}) add_cut(cuts, cause, 2);
  add_cut(cuts, "f", 1);
  add_cut(cuts, "c", 5);
  CHECK(summarize_cuts(cuts) == "c (7), f (3), a (2), b (2), d (2)");
}

TEST_CASE("the mean segment counts the layer's graphs, and not a region's own") {
  capgraph::Stats stats;
  stats.launches_seen = 50;
  CHECK(summarize_segments(stats) == "50 launches, none of them sent in a graph");
  stats.launches_in_graphs = 45;
  stats.launches = 10;
  stats.captures = 1;
  stats.replays = 5;
  CHECK(summarize_segments(stats) == "50 launches, 90% of them sent in graphs, 11.2 to a graph");
}
