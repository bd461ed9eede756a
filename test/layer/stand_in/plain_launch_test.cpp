// What a launch that isn't held still has to do, after launches that were.

#include "layer/stand_in/call_driver.hpp"
#include "layer/support/trip_rig.hpp"
#include "stand_in/stand_in.hpp"

TEST_CASE("a launch that isn't held minds what held ones have left behind") {
  test::pass_trip_tests("[after-holding]", false);
}

TRIP_TEST("a wait covers a plain launch", "[after-holding]") {
  MUST(cudaDeviceSynchronize());
  REQUIRE(counted.take(test::Count::polled_waits) == 1);
  counted.end();
  advance(1);
  MUST(cudaDeviceSynchronize());
  CHECK(*cell.get() == expected);
}

TRIP_TEST("a plain launch overlaps a kernel of the program's, but not one of the layer's",
          "[after-holding]") {
  counted.end();
  const std::size_t before = stand_in::early_starts();
  test::launch_early(cell);
  CHECK(stand_in::early_starts() == before);
  test::launch_early(cell);
  CHECK(stand_in::early_starts() == before + 1);
}

TRIP_TEST("a plain launch reports a held one that was refused", "[after-holding]") {
  capgraph::reset_all();
  stand_in::limit_executables(0);
  stand_in::refuse_launches(true);
  advance(1);
  counted.end();
  stand_in::refuse_launches(false);
  stand_in::limit_executables(SIZE_MAX);
  test::mix(nullptr, cell, 1);
  CHECK(cudaGetLastError() == cudaErrorLaunchOutOfResources);
}
