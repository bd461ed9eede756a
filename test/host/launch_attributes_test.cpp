#include "tape/launch_attributes.hpp"

#include <catch2/catch_test_macros.hpp>

using capgraph::detail::LaunchAttributes;

TEST_CASE("a tape holds a launch with the newest attributes only if they ask for nothing") {
  for (const int id : {17, 18}) {
    CUlaunchAttribute attribute{};
    attribute.id = static_cast<CUlaunchAttributeID>(id);
    LaunchAttributes attributes;
    CHECK(attributes.add(attribute));
    CHECK(attributes == LaunchAttributes());
    attribute.value.priority = 2;
    CHECK_FALSE(attributes.add(attribute));
  }
}
