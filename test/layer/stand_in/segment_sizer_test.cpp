#include "layer/hold/policy/segment_sizer.hpp"

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <numeric>
#include <vector>

using capgraph::detail::SegmentSizer;
using Lengths = std::vector<std::size_t>;
using std::chrono::microseconds;

namespace {

/// The lengths at which the sizer would have sent, for a burst that ends after `launches`.
Lengths limits_for(SegmentSizer& sizer, std::size_t launches,
                   microseconds per_launch = microseconds(1), bool waits = false) {
  Lengths limits;
  sizer.start_burst(nullptr, waits);
  while (launches > 0) {
    limits.push_back(sizer.next_length());
    const std::size_t length = std::min(launches, limits.back());
    sizer.sent(length, per_launch * length);
    launches -= length;
  }
  sizer.end_burst();
  return limits;
}

}  // namespace

TEST_CASE("a burst's segments start short, and grow to a limit") {
  SegmentSizer sizer(microseconds(250));
  const Lengths limits = limits_for(sizer, 2000);
  CHECK(limits.front() == 16);
  CHECK(limits_for(sizer, 20, microseconds(1), true) == Lengths{3, 8, 16});
  CHECK(limits.back() == 128);
  CHECK(std::is_sorted(limits.begin(), limits.end()));
}

TEST_CASE("a burst that has repeated is sent as soon as it is complete, until that is forgotten") {
  SegmentSizer sizer(microseconds(250));
  CHECK(limits_for(sizer, 19) == Lengths{16, 32});
  for (int burst = 0; burst < 3; ++burst) limits_for(sizer, 19);
  CHECK(limits_for(sizer, 19) == Lengths{19});
  sizer.forget();
  CHECK(limits_for(sizer, 19) == Lengths{16, 32});
}

TEST_CASE("each of a loop's many bursts comes to be expected") {
  SegmentSizer sizer(microseconds(250));
  for (int pass = 0; pass < 4; ++pass) {
    for (std::size_t length = 20; length < 100; ++length) {
      const Lengths limits = limits_for(sizer, length);
      if (pass == 3) CHECK(std::accumulate(limits.begin(), limits.end(), std::size_t{0}) == length);
    }
  }
}

TEST_CASE("a burst's first segment and its expected last aren't in its middle") {
  SegmentSizer sizer(microseconds(250));
  for (int burst = 0; burst < 4; ++burst) limits_for(sizer, 80);
  sizer.start_burst(nullptr, false);
  std::vector<bool> in_middle;
  for (const std::size_t length : Lengths{16, 32, 32}) {
    in_middle.push_back(sizer.is_mid_burst(length));
    sizer.sent(length, microseconds(1));
  }
  CHECK(in_middle == std::vector<bool>{false, true, false});
}

TEST_CASE("segments shrink while the host is slow, and grow again") {
  SegmentSizer sizer(microseconds(250));
  CHECK(limits_for(sizer, 1001, microseconds(10)).back() == 16);
  CHECK(limits_for(sizer, 1002, microseconds(30)).back() == 16);
  CHECK(limits_for(sizer, 1003, microseconds(80)).back() == 4);
  CHECK(limits_for(sizer, 1004, microseconds(20)).back() == 16);
  CHECK(limits_for(sizer, 5000).back() >= 64);
}

TEST_CASE("a quick stretch in each pass of a slow loop doesn't change its segments") {
  SegmentSizer sizer(microseconds(250));
  Lengths longest;
  for (int pass = 0; pass < 10; ++pass) {
    longest.push_back(limits_for(sizer, 248, microseconds(40)).front());
    limits_for(sizer, 64, microseconds(5));
  }
  CHECK(Lengths(longest.begin() + 1, longest.end()) == Lengths(9, 8));
}

TEST_CASE("segments taper before a wait, only if the host is slow") {
  const auto last_of_many = [](microseconds per_launch, bool waits) {
    SegmentSizer sizer(microseconds(250));
    for (int burst = 0; burst < 20; ++burst) limits_for(sizer, 100, per_launch, waits);
    return limits_for(sizer, 100, per_launch, waits).back();
  };
  CHECK(last_of_many(microseconds(4), true) <= 9);
  CHECK(last_of_many(microseconds(4), false) >= 16);
  CHECK(last_of_many(microseconds(1), true) >= 16);
}
