// What a TorchFunction needs of the allocator, and gives back.

#include "torch_rig.hpp"

#include <list>

namespace torch_test {

TORCH_TEST("a destroyed function doesn't pin a large temporary's memory") {
  // Use up the spare capture streams, which may have cuBLAS workspaces from earlier tests.
  std::list<UnaryFunction> others;
  for (int i = 0; i < 12; ++i) {
    const UnaryFunction& other = others.emplace_back([](const Tensor& x) { return x + 1; });
    for (int call = 0; call < 2; ++call) other(noise({4}));
  }
  constexpr std::int64_t temporary = std::int64_t{1} << 30;
  model(noise({4, width}));
  const std::int64_t before = reserved_after_emptying();
  {
    const UnaryFunction function([&](const Tensor& x) {
      // Stands for a convolution's activations, which are freed before the first linear layer.
      const Tensor pooled = at::ones({temporary}, gpu(at::kByte)).max();
      return mlp(x + pooled);
    });
    for (int call = 0; call < 3; ++call) function(noise({4, width}));
    REQUIRE(function.stats().replays == 1);
  }
  CHECK(reserved_after_emptying() - before < temporary / 4);
}

TORCH_TEST("a recording with no memory for even its generator's state is made up for") {
  const Tensor x = noise({4});  // Its segment has room for the eager calls' small tensors.
  const UnaryFunction function([](const Tensor& y) { return y + 1; });
  function(x);
  const std::int64_t reserved = reserved_after_emptying();
  std::size_t free = 0;
  std::size_t total = 0;
  C10_CUDA_CHECK(cudaMemGetInfo(&free, &total));
  const double allowed = static_cast<double>(reserved + (1 << 20));  // Less than one more segment.
  c10::cuda::CUDACachingAllocator::setMemoryFraction(allowed / static_cast<double>(total), 0);
  const std::shared_ptr<void> at_end(
      nullptr, [](void*) { c10::cuda::CUDACachingAllocator::setMemoryFraction(1, 0); });
  const Tensor expected = x + 1;
  CHECK(function(x).equal(expected));
  CHECK(function.stats().replays == 0);
}

}  // namespace torch_test
