#include "common/recent_keys.hpp"

#include <catch2/catch_test_macros.hpp>

using capgraph::detail::RecentValues;

TEST_CASE("any two keys that take turns come to stay, even in a table that is full") {
  RecentValues<16, int> counts;
  for (std::size_t key = 1; key < 1000; key += 2) {
    for (int pass = 0; pass < 20; ++pass) {
      ++counts[key];
      ++counts[key + 1];
    }
    REQUIRE(counts[key] > 10);
    REQUIRE(counts[key + 1] > 10);
    REQUIRE(counts[key] <= 20);
  }
  CHECK(counts.find(1) == nullptr);
}
