// A miniature tensor runtime. A new kernel and a new tensor turn up in mid-run: the region runs
// that one call outside capture, and goes back to graphs.

#include "jit_runtime/runtime.hpp"

#include <capgraph/capgraph.hpp>

namespace {

using example::Runtime;
using example::Tensor;
using example::type_of;

constexpr std::size_t size = 64;
constexpr int steps = 20;

void step(Runtime& runtime, int number) {
  const Tensor& x = runtime.tensor("x", type_of<float>, size);
  const Tensor& y = runtime.tensor("y", type_of<float>, size);
  const Tensor& half = runtime.tensor("half", type_of<__half>, size);
  const Tensor& brain = runtime.tensor("brain", type_of<__nv_bfloat16>, size);
  const Tensor& none = runtime.tensor("none", type_of<std::int32_t>, 0);

  runtime.multiply(y, runtime.tensor("matrix", type_of<float>, size * size), x);
  runtime.map(half, "sin(x + s)", y, number);
  runtime.map(brain, "x * x", half);
  runtime.map(x, "x + y / 2", brain);
  runtime.map(none, "x", none);
  if (number >= steps / 2) {
    runtime.map(runtime.tensor("total", type_of<std::int64_t>, size), "y + 1e6 * x", x);
  }
}

std::vector<std::int64_t> run_steps(cudaStream_t stream, capgraph::CapturedRegion* region) {
  Runtime runtime(stream);
  std::vector<float> matrix(size * size);
  for (std::size_t i = 0; i < matrix.size(); ++i) matrix[i] = static_cast<float>(i % 13) / 100;
  runtime.tensor("matrix", type_of<float>, matrix.size()).write(matrix);

  for (int number = 0; number < steps; ++number) {
    const auto body = [&] { step(runtime, number); };
    region != nullptr ? region->run(stream, body) : body();
  }
  std::vector<std::int64_t> total =
      runtime.tensor("total", type_of<std::int64_t>, size).read<std::int64_t>();
  if (region != nullptr) region->reset();  // Before the kernels are unloaded.
  std::printf("%zu kernels compiled; total[0] is %s\n", runtime.kernel_count(),
              std::to_string(total[0]).c_str());
  return total;
}

void run_both_ways() {
  const example::Stream stream;
  capgraph::CapturedRegion region;
  const std::vector<std::int64_t> eager = run_steps(stream, nullptr);
  example::expect(eager[0] > 0 && run_steps(stream, &region) == eager, "eager's results");

  const capgraph::Stats stats = region.stats();
  example::expect(stats.failed_captures == 1 && stats.launches == steps - 2,
                  "one warm-up and one call outside capture");
  std::printf("\n%s", capgraph::report().c_str());
}

}  // namespace

int main() { return example::run(run_both_ways); }
