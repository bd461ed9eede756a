// Uses the driver by its exported names, itself and through the plugin that it is given.

#include <capgraph/capgraph.hpp>

#include <cuda.h>
#include <dlfcn.h>

#include <array>
#include <cstdio>
#include <cstdlib>

namespace {

constexpr const char* ptx =
    ".version 7.0\n.target sm_52\n.address_size 64\n"
    ".visible .entry add(.param .u64 cell, .param .u32 value) {\n"
    ".reg .b64 address; .reg .b32 sum, more;\n"
    "ld.param.u64 address, [cell]; ld.param.u32 more, [value]; ld.u32 sum, [address];\n"
    "mad.lo.u32 sum, sum, 3, more; st.u32 [address], sum; ret; }";

void check(CUresult status) {
  if (status == CUDA_SUCCESS) return;
  std::printf("status %d\n", status);
  std::exit(1);  // NOLINT(concurrency-mt-unsafe)
}

}  // namespace

int main(int argc, char** argv) {
  void* const plugin = argc == 2 ? dlopen(argv[1], RTLD_NOW) : nullptr;
  if (plugin == nullptr) return 2;
  auto* const add_there = reinterpret_cast<CUresult (*)(CUfunction, CUdeviceptr, unsigned)>(
      dlsym(plugin, "add_in_plugin"));
  auto* const read_there =
      reinterpret_cast<CUresult (*)(unsigned*, CUdeviceptr)>(dlsym(plugin, "read_in_plugin"));

  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUfunction add = nullptr;
  CUdeviceptr cell = 0;
  check(cuInit(0));
  check(cuDevicePrimaryCtxRetain(&context, 0));
  check(cuCtxSetCurrent(context));
  check(cuModuleLoadData(&module, ptx));
  check(cuModuleGetFunction(&add, module, "add"));
  check(cuMemAlloc(&cell, 4));
  check(cuMemsetD32(cell, 0, 1));

  capgraph::CapturedRegion region;
  unsigned expected = 0;
  bool right = true;
  for (unsigned call = 0; call < 20; ++call) {
    region.run(nullptr, [&] {
      std::array<void*, 2> arguments = {&cell, &call};
      for (unsigned i = 0; i < 3; ++i) {
        check(cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments.data(), nullptr));
        check(add_there(add, cell, i));
        expected = (((expected * 3) + call) * 3) + i;
      }
      unsigned seen = 0;
      check(call % 2 == 0 ? cuMemcpyDtoH(&seen, cell, 4) : read_there(&seen, cell));
      right = right && seen == expected;
    });
  }
  std::printf("%s, %s\n", right ? "right" : "wrong",
              region.stats().launches_in_graphs >= 115 ? "in graphs" : "not in graphs");
}
