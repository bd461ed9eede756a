#include "common/record.hpp"

#include "common/segment_summary.hpp"

#include <catch2/catch_test_macros.hpp>

using namespace capgraph::detail;
using std::chrono::microseconds;

TEST_CASE("records add up to the same counts in a scope's tally and in a shared one") {
  Record graph;
  graph.launches = 5;
  graph.kernels = 4;
  graph.in_graph = graph.built = true;
  graph.building = microseconds(1200);
  graph.launching = microseconds(300);
  Record one_by_one;
  one_by_one.launches = one_by_one.kernels = 3;
  one_by_one.patched = 2;
  one_by_one.patching = microseconds(400);
  Record wait;
  wait.blocked = microseconds(20'500);

  Tally scope;
  SharedTally shared;
  for (const Record& record : {graph, one_by_one, wait}) scope.add(record);
  shared.add(scope);
  shared.add(graph);

  capgraph::Stats stats;
  add_tally(stats, shared);
  CHECK(stats.launches_seen == 13);
  CHECK(stats.launches_in_graphs == 8);
  CHECK(stats.launches == 2);
  CHECK(stats.instantiations == 2);
  CHECK(stats.patched_nodes == 2);
  CHECK(summarize_times(shared) ==
        "sending took 3.4 ms, of which building 2.4 ms and patching 0.4 ms");
}
