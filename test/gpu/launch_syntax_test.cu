// What only nvcc can compile.

#include "support/gpu_kernels.hpp"
#include "support/rig.hpp"

#include <thrust/execution_policy.h>
#include <thrust/reduce.h>
#include <cub/device/device_reduce.cuh>

namespace {

__device__ unsigned table[4];  // NOLINT(modernize-avoid-c-arrays)

template <class Function>
__global__ void apply(Function function) {
  function();
}

template <class Function>
void apply_twice(cudaStream_t stream, Function function) {
  apply<<<1, 1, 0, stream>>>(function);
  capgraph::launch(stream, {1, 1}, apply<Function>, function);
}

__global__ void no_arguments() { ++table[0]; }

}  // namespace

void step_with_lambda(cudaStream_t stream, unsigned* cell, unsigned value, bool& recorded) {
  CAPTURED(stream) {
    recorded = capgraph::is_capturing(stream);
    const auto work = [=] __device__ { *cell = (*cell * 31) + value; };
    apply_twice(stream, work);
    capgraph::launch(stream, {{1, 1}, {1, 1, 1}}, no_arguments);
  };
}

CUDA_TEST("a body may hold extended device lambdas") {
  bool recorded = false;
  for (unsigned i = 0; i < 3; ++i) step_with_lambda(stream, cell, i, recorded);
  CHECK(recorded);
  CHECK(cell.read() == test::folded({0, 0, 1, 1, 2, 2}));
}

CUDA_TEST("errors name the caller's line under nvcc too") {
  const std::string here = "launch_syntax_test.cu:" + std::to_string(__LINE__ + 1);
  const auto bad = [&] { capgraph::launch(stream, {1, 4096}, no_arguments); };
  CHECK_CONTAINS(test::error_of(bad), here);
}

CUDA_TEST("stream 0 means what the caller's file was built for") {
  // With the shim, a value of 0 also demands that the call was all tape.
  const unsigned value = test::intercepted() ? 0 : 1;
  test::record_on_stream_zero(cell, 5);
  CHECK(test::record_on_stream_zero(cell, value));
  CHECK(test::record_on_stream_zero(cell, value));
  CHECK(cell.read() == test::folded({5, value, value}));
  CHECK(capgraph::StreamRef(nullptr).get() == cudaStreamLegacy);
}

CUDA_TEST("cudaLaunchKernel, cudaLaunchKernelEx and CUB reach the tape with the shim") {
  const test::Cells scratch(1 << 16);
  const test::Cells input(1 << 20);
  input.write(std::vector<unsigned>(1 << 20, 3));
  const capgraph::Stats stats = compare(6, [&](unsigned* cells, unsigned call) {
    std::array<void*, 2> arguments = {static_cast<void*>(&cells), &call};
    cudaLaunchKernel(reinterpret_cast<const void*>(test::mix_kernel), 1, 1, arguments.data(), 0,
                     stream);
    cudaLaunchAttribute attribute{};
    attribute.id = cudaLaunchAttributeCooperative;
    attribute.val.cooperative = 1;
    const cudaLaunchConfig_t config{2, 1, 0, stream, &attribute, 1};
    cudaLaunchKernelEx(&config, test::launch_probe_kernel, cells, call + test::ask_grid);
    std::size_t bytes = 1 << 18;
    cub::DeviceReduce::Sum(scratch.get(), bytes, input.get(), cells + 1 + call, (1 << 20) - call,
                           stream);
  });
  CHECK(stats.launches == 5);
  CHECK(stats.taped_runs == (test::intercepted() ? 5 : 0));
}

CUDA_TEST("a Thrust call that reads its result back runs eagerly") {
  const capgraph::Stats stats = compare(5, [&](unsigned* cells, unsigned call) {
    test::mix(stream, cells + call, call + 1);
    test::mix(stream, cells + 10, thrust::reduce(thrust::cuda::par.on(stream), cells, cells + 5));
  });
  CHECK(stats.eager_runs == 5);
}

CUDA_TEST("copy nodes reach symbols, within their bounds") {
  using capgraph::CopyParams;
  cell.write({1, 2, 3});
  capgraph::Graph graph = capgraph::Graph::create();
  const capgraph::Node in = graph.add(CopyParams::to_symbol(table, cell, 8, 4));
  const capgraph::Node out = graph.add(CopyParams::from_symbol(cell + 4, table, 4, 8), in);
  capgraph::GraphExec exec = graph.instantiate();
  exec.launch(stream);
  CHECK(cell.read(4) == 2);
  exec.patch(in, CopyParams::to_symbol(table, cell + 2, 4));
  exec.patch(out, CopyParams::from_symbol(cell + 5, table, 4));
  exec.launch(stream);
  CHECK(cell.read(5) == 3);
  CHECK_ERROR(CopyParams::to_symbol(table, cell, 8, 12), "past the end");
}

CUDA_TEST("a copy to a symbol from a local variable keeps its eager meaning") {
  unsigned* address = nullptr;
  test::check(cudaGetSymbolAddress(reinterpret_cast<void**>(&address), table));
  const capgraph::Stats stats = compare(4, [&](unsigned* cells, unsigned call) {
    const unsigned value = call + 1;
    cudaMemcpyToSymbolAsync(table, &value, 4, 0, cudaMemcpyHostToDevice, stream);
    test::absorb(stream, cells, address);
  });
  CHECK_CONTAINS(stats.last_reason, "pageable");
}
