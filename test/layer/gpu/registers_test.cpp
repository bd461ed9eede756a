#include "support/registers.hpp"
#include "layer/support/layer_rig.hpp"

LAYER_TEST("a deferred kernel sees the special registers that a plain launch sets") {
  test::skip_without_clusters();
  const test::Clusters clusters = GENERATE_CLUSTERS();
  CAPTURE(clusters);
  const std::vector<test::RegisterLaunch> launches = test::changing_launches(clusters);
  const auto count = static_cast<unsigned>(launches.size());
  // Twice over, since the first launch of each kind isn't deferred.
  const capgraph::Stats stats = compare_deferred(2 * count, [&](unsigned* cells, unsigned call) {
    test::launch_chain(stream, cells + test::register_words - 1, 2);
    launches[call % count].plain(stream, cells + (call * test::register_words));
  });
  CHECK(stats.launches_in_graphs >= 3 * count);
  CHECK(stats.patched_nodes >= (clusters == test::Clusters::non_portable ? 1 : count));
}
