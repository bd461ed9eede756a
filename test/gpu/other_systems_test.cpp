// Systems that aren't at hand, as far as one card and a patched driver table can show them.

#include "gpu/graph_rig.hpp"
#include "support/driver_patch.hpp"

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

CUDA_TEST("child: built-in kernels", "[.]") {
  capgraph::DeviceValue<unsigned> value;
  value.set(stream, 5);
  cell.write({0, 1});
  capgraph::capture(stream,
                    [&] {
                      capgraph::if_then(stream, cell.as_int() + 1, [&](cudaStream_t on) {
                        test::absorb(on, cell, value.get());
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
