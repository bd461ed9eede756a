#include "layer/driver/function_list.hpp"

#include "common/runtime_names.hpp"
#include "layer/driver/signature.hpp"

#include <catch2/catch_test_macros.hpp>

using capgraph::detail::CallRule;
using capgraph::detail::line_of_symbol;
using capgraph::detail::line_of_version;
using capgraph::detail::runtime_name;
using capgraph::detail::Signature;

TEST_CASE("a symbol and a look-up of the same version have one line") {
  REQUIRE(line_of_symbol("cuMemAlloc_v2"));
  CHECK(line_of_version("cuMemAlloc", 13000) == line_of_symbol("cuMemAlloc_v2"));
  CHECK(line_of_version("cuMemAlloc", 3019) == line_of_symbol("cuMemAlloc"));
  CHECK(line_of_symbol("cuMemAlloc") != line_of_symbol("cuMemAlloc_v2"));
  CHECK(line_of_symbol("cuMemcpyHtoD_v2_ptds") == line_of_version("cuMemcpyHtoD", 12000));
  CHECK(line_of_symbol("cuLaunchHostFunc_v2_ptsz") == line_of_version("cuLaunchHostFunc", 13050));
  CHECK(line_of_symbol("cuArray3DCreate") == 0);
}

TEST_CASE("a name that only resembles a listed one has no line") {
  for (const char* symbol :
       {"", "cuA", "cuGraphNeverHeardOf", "cuMemAlloc_v9", "cuInit_ptsz", "cuZ"}) {
    INFO(symbol);
    CHECK_FALSE(line_of_symbol(symbol));
  }
  CHECK_FALSE(line_of_version("cuFuncGetParamCount", 13000));
}

TEST_CASE("a function's type gives the number and the positions of its arguments") {
  STATIC_CHECK(Signature<PFN_cuLaunchKernel_v4000>::arity == 11);
  STATIC_CHECK(Signature<PFN_cuLaunchKernel_v4000>::position<CUstream>() == 8);
  STATIC_CHECK(Signature<PFN_cuKernelSetAttribute_v12000>::position<CUfunction, CUkernel>() == 2);
  STATIC_CHECK(Signature<PFN_cuStreamCreate_v2000>::position<CUstream>() == CallRule::no_argument);
  STATIC_CHECK(Signature<PFN_cuCtxSynchronize_v2000>::position<CUcontext>() ==
               CallRule::no_argument);
}

TEST_CASE("driver calls are reported in the runtime's names, where it has one") {
  CHECK(runtime_name("cuCtxSynchronize") == "cudaDeviceSynchronize");
  CHECK(runtime_name("cuMemcpyDtoHAsync") == "cudaMemcpyAsync");
  CHECK(runtime_name("cuMemsetD8") == "cudaMemset");
  CHECK(runtime_name("cuEventRecord") == "cudaEventRecord");
  CHECK(runtime_name("cuStreamWaitValue32") == "cuStreamWaitValue32");
  CHECK(runtime_name("cuModuleUnload") == "cuModuleUnload");
}
