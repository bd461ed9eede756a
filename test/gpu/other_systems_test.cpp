// Systems that aren't at hand, as far as one card and a patched driver table can show them.

#include "gpu/graph_rig.hpp"
#include "support/driver_function.hpp"
#include "support/driver_patch.hpp"

namespace {

/// By the name that has the same signature under CUDA 12 and 13. The new context is current.
bool create_context(CUcontext* context) {
  const auto create = reinterpret_cast<CUresult (*)(CUcontext*, unsigned, CUdevice)>(
      dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuCtxCreate_v2"));
  return create(context, 0, 0) == CUDA_SUCCESS;
}

}  // namespace

GRAPH_TEST("without concurrent managed access, a copy node doesn't call managed memory unified") {
  PATCH_DRIVER(attribute, device_get_attribute, [&](int* value, auto name, auto device) {
    const CUresult status = attribute.real(value, name, device);
    if (name == CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS) *value = 0;
    return status;
  });
  CUmemorytype source{};
  PATCH_DRIVER(
      add, graph_add_node,
      [&](auto node, auto into, auto after, auto data, auto count, CUgraphNodeParams* params) {
        source = params->memcpy.copyParams.srcMemoryType;
        return add.real(node, into, after, data, count, params);
      });
  unsigned* managed = nullptr;
  test::check(cudaMallocManaged(&managed, sizeof *managed));
  *managed = 7;
  graph.add(capgraph::CopyParams(cell, managed, sizeof *managed));
  CHECK(source == CU_MEMORYTYPE_DEVICE);
  CHECK(result() == 7);
  test::check(cudaFree(managed));
}

CUDA_TEST("a memset of another device's graph allocation isn't given to a kernel of this one") {
  const bool elsewhere = GENERATE(false, true);
  PATCH_DRIVER(read, alloc_node_get_params, [&](auto node, CUDA_MEM_ALLOC_NODE_PARAMS* params) {
    const CUresult status = read.real(node, params);
    if (elsewhere) ++params->poolProps.location.id;
    return status;
  });
  long kernels_added = 0;
  PATCH_DRIVER(add, graph_add_node, [&](auto... arguments) {
    ++kernels_added;
    return add.real(arguments...);
  });
  const capgraph::Stats stats = compare(2, [&](unsigned* cells, unsigned /*call*/) {
    unsigned* scratch = nullptr;
    test::check(cudaMallocAsync(&scratch, 64, stream));
    test::check(cudaMemsetAsync(scratch, 1, 64, stream));
    test::absorb(stream, cells, scratch);
    test::check(cudaFreeAsync(scratch, stream));
  });
  CHECK(stats.launches == 1);
  CHECK(kernels_added == (elsewhere ? 0 : 1));
}

// It launches none of the tests' own kernels, which have PTX only in some builds.
CUDA_TEST("child: built-in kernels", "[.]") {
  capgraph::DeviceValue<unsigned> value;
  value.set(stream, 5);
  cell.write({0, 1});
  capgraph::capture(stream,
                    [&] {
                      capgraph::if_then(stream, cell.as_int() + 1, [&](cudaStream_t on) {
                        test::check(cudaMemcpyAsync(cell, value.get(), sizeof(unsigned),
                                                    cudaMemcpyDeviceToDevice, on));
                      });
                    })
      .instantiate()
      .launch(stream);
  CHECK(cell.read() == 5);
}

// Jetson cards can't run the code of other cards of their generation either.
CUDA_TEST("the library's kernels load on a card that they have no code for", "[no-sanitizer]") {
  const test::ChildRun child = test::run_child("child: built-in kernels", "CUDA_FORCE_PTX_JIT=1");
  CHECK_CONTAINS(child.output, "tally 1 0 0");
}

GRAPH_TEST("a kernel compiled below sm_90 isn't started early, since it can't wait") {
  test::skip_without_clusters();
  CUmodule module = nullptr;
  CUfunction store = nullptr;
  DRIVER_FUNCTION(cuModuleLoadData)(&module, test::store_ptx(0));
  DRIVER_FUNCTION(cuModuleGetFunction)(&store, module, "store");
  const auto early = capgraph::LaunchConfig(1, 1).programmatic();
  // The first kernel lets the next start at once, and writes the cell long after.
  const auto body = [&] {
    capgraph::launch(stream, early, test::programmatic_kernel, cell, 1);
    capgraph::launch(stream, early, store, cell.get(), 7U);
  };
  capgraph::CapturedRegion region;
  for (int call = 0; call < 4; ++call) {
    region.run(stream, body);
    CHECK(cell.read() == 7);
  }
  CHECK(region.stats().taped_runs == 3);
  CHECK(capgraph::capture(stream, body).edges().front().data == capgraph::EdgeData());

  const capgraph::Node first =
      graph.add(capgraph::KernelParams(early, test::programmatic_kernel, cell, 1));
  graph.add(capgraph::KernelParams(early, store, cell.get(), 7U), first);
  CHECK(result() == 7);
  graph = {};
  region.reset();
  DRIVER_FUNCTION(cuModuleUnload)(module);
}

CUDA_TEST("a DeviceValue is allocated on the device of the stream that first sets it") {
  // A second context poses as another device's.
  CUcontext primary = nullptr;
  CUcontext second = nullptr;
  DRIVER_FUNCTION(cuCtxGetCurrent)(&primary);
  REQUIRE(create_context(&second));
  {
    const test::Stream there;
    DRIVER_FUNCTION(cuCtxSetCurrent)(primary);
    PATCH_DRIVER(device, ctx_get_device, [&](CUdevice* out) {
      CUcontext current = nullptr;
      DRIVER_FUNCTION(cuCtxGetCurrent)(&current);
      *out = current == second ? 1 : 0;
      return CUDA_SUCCESS;
    });
    capgraph::DeviceValue<unsigned> value;
    value.set(there, 5);
    CUcontext owner = nullptr;
    DRIVER_FUNCTION(cuPointerGetAttribute)(&owner, CU_POINTER_ATTRIBUTE_CONTEXT,
                                           reinterpret_cast<CUdeviceptr>(value.get()));
    CHECK(owner == second);
    test::check(cudaStreamSynchronize(there));
  }
  DRIVER_FUNCTION(cuCtxDestroy_v2)(second);
}

CUDA_TEST("child: a context is destroyed", "[.]") {
  CUcontext context = nullptr;
  REQUIRE(create_context(&context));
  capgraph::CapturedRegion region(test::without_warm_up());
  const capgraph::Graph graph = capgraph::Graph::create();
  {
    const test::Stream there;
    const test::Cells cells;
    region.run(there, [&] { test::mix(there, cells, 1); });
    CHECK(cells.read() == 1);
  }
  DRIVER_FUNCTION(cuCtxDestroy_v2)(context);
  CHECK_ERROR(graph.node_count(), "device was reset");
  CHECK(region.stats().cached_graphs == 1);
  region.reset();
}

// With these settings glibc fills all freed memory, so a read of a freed context would go wrong.
CUDA_TEST("owners may outlive a context that the program made and destroyed", "[no-sanitizer]") {
  const test::ChildRun child =
      test::run_child("child: a context is destroyed",
                      "GLIBC_TUNABLES=glibc.malloc.tcache_count=0:glibc.malloc.perturb=165");
  CHECK_CONTAINS(child.output, "tally 1 0 0");
}
