#include "layer/support/layer_rig.hpp"

#include <cupti.h>

#include <set>

namespace {

/// A profiler finds a kernel's launch by this number.
std::multiset<std::uint32_t> launch_numbers;

void lend_buffer(std::uint8_t** buffer, std::size_t* bytes, std::size_t* most_records) {
  *bytes = std::size_t{1} << 20U;
  *buffer = static_cast<std::uint8_t*>(std::malloc(*bytes));
  *most_records = 0;
}

void read_buffer(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                 std::size_t /*bytes*/, std::size_t used) {
  CUpti_Activity* record = nullptr;
  while (cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS) {
    if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) continue;
    launch_numbers.insert(reinterpret_cast<CUpti_ActivityKernel9*>(record)->correlationId);
  }
  std::free(buffer);
}

}  // namespace

LAYER_TEST("a profiler can tell each kernel's launch", "[no-sanitizer]") {
  CHECK_CONTAINS(test::pass_in_child("tracing with CUPTI").output, "while a profiler is tracing");
}

TEST_CASE_METHOD(test::LayerRig, "tracing with CUPTI", "[.]") {
  const auto count_launches_in_graphs = [&] {
    capgraph::CapturedRegion region;
    for (int pass = 0; pass < 10; ++pass) {
      region.run(nullptr, [&] { test::launch_chain(nullptr, cell, 10); });
      MUST(cudaDeviceSynchronize());
    }
    return region.stats().launches_in_graphs;
  };
  CHECK(count_launches_in_graphs() > 80);
  REQUIRE(cuptiActivityRegisterCallbacks(lend_buffer, read_buffer) == CUPTI_SUCCESS);
  REQUIRE(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) == CUPTI_SUCCESS);
  CHECK(count_launches_in_graphs() == 0);
  REQUIRE(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) == CUPTI_SUCCESS);
  REQUIRE(cuptiActivityFlushAll(1) == CUPTI_SUCCESS);
  CHECK(launch_numbers.size() == 100);
  CHECK(std::set(launch_numbers.begin(), launch_numbers.end()).size() == 100);
  CHECK(count_launches_in_graphs() > 80);
}
