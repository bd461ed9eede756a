// A small model's forward pass in a region. It has no key, since PyTorch's allocator may hand a
// temporary's memory to someone else between calls.

#include "support.hpp"

#include <capgraph/capgraph.hpp>

#include <ATen/ATen.h>
#include <c10/core/InferenceMode.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>

namespace {

constexpr std::int64_t width = 256;

at::Tensor forward(const std::vector<at::Tensor>& weights, at::Tensor x) {
  for (const at::Tensor& weight : weights) {
    x = x + at::gelu(at::linear(at::layer_norm(x, {width}), weight));
  }
  return at::softmax(x, -1);
}

void run_both_ways() {
  const c10::InferenceMode inference;
  const c10::cuda::CUDAStream stream = c10::cuda::getStreamFromPool();
  const c10::cuda::CUDAStreamGuard guard(stream);
  at::manual_seed(1);
  std::vector<at::Tensor> weights(8);
  for (at::Tensor& weight : weights) weight = at::randn({width, width}, at::kCUDA) / 16;

  capgraph::CapturedRegion region;
  constexpr int calls = 40;
  for (int call = 0; call < calls; ++call) {
    // Halfway, the allocator is made to go back to cudaMalloc while the body is being recorded.
    if (call == calls / 2) c10::cuda::CUDACachingAllocator::emptyCache();
    const at::Tensor input = at::randn({call < calls / 2 ? 4 : 4096, width}, at::kCUDA);
    at::Tensor output;
    region.run(stream, [&] { output = forward(weights, input); });
    example::expect(at::equal(output, forward(weights, input)), "eager's output");
  }
  example::expect(region.stats().launches >= calls - 2, "graph launches");
  std::printf("%s", capgraph::report().c_str());
}

}  // namespace

int main() { return example::run(run_both_ways); }
