// UCX, which MPI libraries are built on, hooks the driver's functions by patching their code.

#include "layer/support/layer_rig.hpp"
#include "stand_in/stand_in.hpp"

#include <cuda.h>
#include <dlfcn.h>

namespace {

decltype(&cuInit) original = nullptr;
int hooked_calls = 0;

CUresult hook(unsigned flags) {
  ++hooked_calls;
  return original(flags);
}

}  // namespace

LAYER_TEST("with a function that UCX has patched", "[.]") {
  using Patch = int(void* function, void* hook, const char* name, void* original, void* undo);
  auto* const patch =
      reinterpret_cast<Patch*>(dlsym(dlopen(UCS_PATH, RTLD_NOW), "ucm_bistro_patch"));
  REQUIRE(patch != nullptr);
  REQUIRE(patch(dlsym(RTLD_DEFAULT, "cuInit"), reinterpret_cast<void*>(hook), "cuInit",
                static_cast<void*>(&original), nullptr) == 0);

  // As the runtime finds it.
  void* resolved = nullptr;
  MUST(cuGetProcAddress("cuInit", &resolved, 13000, 0, nullptr));
  const capgraph::Deferred scope;
  test::launch_chain(stream, cell, 3);
  CHECK(stand_in::kernels_launched() == 1);
  CHECK(reinterpret_cast<decltype(&cuInit)>(resolved)(0) == CUDA_SUCCESS);
  CHECK(stand_in::kernels_launched() == 3);
  CHECK(cuInit(1) == CUDA_ERROR_INVALID_VALUE);
  CHECK(hooked_calls == 2);
}

TEST_CASE("UCX can hook a driver function, and both it and the layer see every call") {
  test::pass_in_child("with a function that UCX has patched", "UCX_MEM_EVENTS=no");
}
