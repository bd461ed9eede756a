#include "support/rig.hpp"

using capgraph::CapturedRegion;
using capgraph::key;

namespace {

class Crowd : public test::Rig {
 public:
  static constexpr std::size_t room = 10;

  void run(CapturedRegion& region) {
    const auto body = [&] { chain(cell, 2); };
    keyed_ ? region.run(stream, key(), body) : region.run(stream, body);
    expected_ = test::fold(test::fold(expected_, 1), 2);
  }

  void take_turns(std::vector<CapturedRegion>& regions, int rounds, int calls_in_a_row = 1) {
    for (int round = 0; round < rounds; ++round) {
      for (CapturedRegion& region : regions) {
        for (int call = 0; call < calls_in_a_row; ++call) run(region);
      }
    }
    CHECK(cell.read() == expected_);
  }

  template <class Number>
  static Number sum(const std::vector<CapturedRegion>& regions, Number capgraph::Stats::* counter) {
    Number total = 0;
    for (const CapturedRegion& region : regions) total += region.stats().*counter;
    return total;
  }

  std::size_t bytes_of_one() {
    CapturedRegion region(test::without_warm_up());
    run(region);
    return region.stats().cached_bytes;
  }

 private:
  bool keyed_ = GENERATE(false, true);
  unsigned expected_ = 0;
};

}  // namespace

TEST_CASE_METHOD(Crowd, "regions that take turns and don't all fit stop evicting each other") {
  const test::MemoryLimit limit(room * bytes_of_one());
  const int calls_in_a_row = GENERATE(1, 3);
  std::vector<CapturedRegion> regions(2 * room);
  take_turns(regions, 4, calls_in_a_row);
  const std::uint64_t built = sum(regions, &capgraph::Stats::instantiations);
  const std::uint64_t launched = sum(regions, &capgraph::Stats::launches);

  take_turns(regions, 30, calls_in_a_row);
  CHECK(sum(regions, &capgraph::Stats::instantiations) == built);
  CHECK(sum(regions, &capgraph::Stats::launches) == launched + (30 * room * calls_in_a_row));
  CHECK(sum(regions, &capgraph::Stats::cached_graphs) == room);
  REQUIRE(log.lines().size() == 1);
  CHECK_CONTAINS(log.text(), "set_memory_limit");
}

TEST_CASE_METHOD(Crowd, "a region that found no room gets it once the others fall idle") {
  const test::MemoryLimit limit(room * bytes_of_one());
  std::vector<CapturedRegion> regions(room + 1);
  take_turns(regions, 3);
  CapturedRegion& last = regions.back();
  CHECK(last.stats().cached_graphs == 0);
  CHECK_CONTAINS(last.stats().last_reason, "doesn't fit");
  for (int call = 0; call < 2 * (capgraph::Options().max_backoff + 1); ++call) run(last);
  CHECK(last.stats().cached_graphs == 1);
  CHECK(sum(regions, &capgraph::Stats::evictions) == 1);
}

TEST_CASE_METHOD(Crowd, "a graph that is larger than the limit is seldom made, and evicts none") {
  const test::MemoryLimit limit(2 * bytes_of_one());
  CapturedRegion small(test::without_warm_up());
  run(small);
  const capgraph::Stats stats = compare_keyed(
      100, [](unsigned) { return 1U; }, [&](unsigned* cells, unsigned) { chain(cells, 60); });
  CHECK(stats.instantiations == 1);
  CHECK(stats.eager_runs == 99);
  CHECK(small.stats().cached_graphs == 1);
}
