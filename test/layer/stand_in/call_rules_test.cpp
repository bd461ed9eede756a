#include "layer/call_rules.hpp"

#include "common/runtime_names.hpp"

#include <catch2/catch_test_macros.hpp>

using capgraph::detail::CallRule;
using capgraph::detail::rule_for;
using capgraph::detail::runtime_name;

TEST_CASE("a call that no rule names sends everything") {
  for (const char* name :
       {"cuMemFree", "cuMemUnmap", "cuMemcpyBatchAsync", "cuGraphicsMapResources",
        "cuTexObjectDestroy", "cuIpcCloseMemHandle", "cuNeverHeardOf"}) {
    INFO(name);
    CHECK(rule_for(name).sends == CallRule::Sends::all);
  }
  CHECK(rule_for("cuDeviceGetAttribute").is_query());
  CHECK(capgraph::detail::rule_for_unknown("cuDeviceGetAttribute").sends == CallRule::Sends::all);
}

TEST_CASE("driver calls are reported in the runtime's names, where it has one") {
  CHECK(runtime_name("cuCtxSynchronize") == "cudaDeviceSynchronize");
  CHECK(runtime_name("cuMemcpyDtoHAsync") == "cudaMemcpyAsync");
  CHECK(runtime_name("cuMemsetD8") == "cudaMemset");
  CHECK(runtime_name("cuEventRecord") == "cudaEventRecord");
  CHECK(runtime_name("cuStreamWaitValue32") == "cuStreamWaitValue32");
  CHECK(runtime_name("cuModuleUnload") == "cuModuleUnload");
}
