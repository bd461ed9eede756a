// What a TorchFunction does with calls that can't be graphs, or whose graphs have gone stale.

#include "torch_rig.hpp"

namespace torch_test {
namespace {

bool is_recording() {
  return c10::cuda::currentStreamCaptureStatusMayInitCtx() != c10::cuda::CaptureStatus::None;
}

/// The allocator releases nothing of its ordinary cache while it thinks that a capture is open.
bool allocator_releases_memory() {
  at::empty({1 << 28}, gpu(at::kByte));
  const std::int64_t before = reserved_bytes();
  c10::cuda::CUDACachingAllocator::emptyCache();
  return reserved_bytes() <= before - (1 << 27);
}

}  // namespace

TORCH_TEST("what a graph can't repeat runs eagerly, with one warning and no recording") {
  const Tensor on_cpu = at::ones({width});
  const c10::cuda::CUDAStream side = c10::cuda::getStreamFromPool();
  const std::vector<std::pair<std::string, Unary>> cases = {
      {"aten::item", [](const Tensor& x) { return x * x.max().item(); }},
      {"aten::item", [](const Tensor& x) { return x + x.equal(x.abs()); }},
      {"aten::nonzero", [](const Tensor& x) { return x.index({x > 0}); }},
      {"between the CPU and the GPU", [](const Tensor& x) { return x.cpu(); }},
      {"uses a CPU tensor", [&](const Tensor& x) { return x * on_cpu.sum(); }},
      {"uses a CPU tensor",
       [](const Tensor& x) {
         const Tensor pinned = at::empty({4}, at::TensorOptions().pinned_memory(true));
         C10_CUDA_CHECK(cudaMemcpyAsync(pinned.data_ptr(), x.data_ptr(), pinned.nbytes(),
                                        cudaMemcpyDeviceToHost, c10::cuda::getCurrentCUDAStream()));
         return x + 1;
       }},
      {"on the CPU", [](const Tensor& x) { return x + at::randint(1, at::IntArrayRef{}); }},
      {"changes the current stream",
       [&](const Tensor& x) {
         c10::cuda::getCurrentCUDAStream().synchronize();
         const c10::cuda::CUDAStreamGuard elsewhere(side);
         Tensor y = x + 1;
         side.synchronize();
         return y;
       }},
  };
  for (const auto& [reason, body] : cases) {
    warnings.clear();
    const UnaryFunction function(body);
    compare(function, body);
    check_stayed_eager(function.stats(), reason);
    CHECK(function.stats().captures + function.stats().failed_captures == 0);
  }
}

TORCH_TEST("an argument on the CPU runs eagerly") {
  const UnaryFunction function([](const Tensor& x) { return x + 1; });
  for (int call = 0; call < 4; ++call) {
    CHECK(function(at::full({}, call)).item().toInt() == call + 1);
  }
  check_stayed_eager(function.stats(), "isn't on the GPU");
}

TORCH_TEST("a call that needs gradients runs eagerly, and has them") {
  inference.reset();
  const bool of_weight = GENERATE(false, true);
  const UnaryFunction function(model);
  const Tensor x = noise({4, width});
  const Tensor& leaf = of_weight ? weights[0] : x;
  leaf.requires_grad_(true);
  model(x).sum().backward();
  const Tensor expected = leaf.grad().clone();
  for (int call = 0; call < 6; ++call) {
    leaf.grad().zero_();
    function(x).sum().backward();
    REQUIRE(identical(leaf.grad(), expected));
  }
  check_stayed_eager(function.stats(), "needs gradients");

  const at::NoGradGuard no_gradients;
  for (int call = 0; call < 4; ++call) REQUIRE(identical(function(x), model(x)));
  CHECK(function.stats().replays == 2);
}

TORCH_TEST("a recording that breaks leaves neither allocator nor generator in capture mode") {
  const c10::cuda::CUDAStream side = c10::cuda::getStreamFromPool();
  std::array<float, 4> pageable{};
  const std::vector<std::pair<std::string, std::function<void(const Tensor&)>>> faults = {
      {"can't be recorded", [](const Tensor&) { c10::cuda::getCurrentCUDAStream().synchronize(); }},
      {"can't be recorded",
       [](const Tensor&) {
         cudaStreamSynchronize(c10::cuda::getCurrentCUDAStream());
         cudaGetLastError();
       }},
      {"threw \"no graphs, please\"",
       [](const Tensor&) {
         if (is_recording()) throw std::runtime_error("no graphs, please");
       }},
      {"pageable host memory",
       [&](const Tensor& x) {
         cudaMemcpyAsync(pageable.data(), x.data_ptr(), sizeof pageable, cudaMemcpyDeviceToHost,
                         c10::cuda::getCurrentCUDAStream());
       }},
      {"join",
       [&](const Tensor& x) {
         at::cuda::CUDAEvent fork;
         fork.record();
         fork.block(side);
         if (is_recording()) cudaMemsetAsync(x.data_ptr(), 0, 4, side);
       }},
  };
  for (const auto& fault : faults) {
    INFO(fault.first);
    warnings.clear();
    const Unary body = [&](const Tensor& x) {
      const Tensor y = at::dropout(mlp(x), 0.5, true);
      fault.second(y);
      return y + noise({width});
    };
    const UnaryFunction function(body);
    const auto results = [&](const Unary& step) {
      at::manual_seed(2);
      Tensors all;
      for (int call = 0; call < 12; ++call) all.push_back(step(noise({4, width})));
      return all;
    };
    CHECK(identical(results(std::cref(function)), results(body)));
    check_stayed_eager(function.stats(), fault.first);
    CHECK(function.stats().failed_captures == 3);
    CHECK(allocator_releases_memory());
  }
  const UnaryFunction sound(model);
  compare(sound, model);
  CHECK(sound.stats().replays == 10);
}

TORCH_TEST("a recording that runs out of memory is made up for eagerly") {
  constexpr std::int64_t temporary = std::int64_t{1} << 30;
  c10::cuda::CUDACachingAllocator::emptyCache();
  std::size_t free = 0;
  std::size_t total = 0;
  C10_CUDA_CHECK(cudaMemGetInfo(&free, &total));
  // There is room for the warm-up's temporary, which stays cached, but not for a second.
  const double allowed = static_cast<double>(reserved_bytes()) + 1.5 * temporary;
  c10::cuda::CUDACachingAllocator::setMemoryFraction(allowed / static_cast<double>(total), 0);
  const std::shared_ptr<void> at_end(
      nullptr, [](void*) { c10::cuda::CUDACachingAllocator::setMemoryFraction(1, 0); });

  const Unary body = [&](const Tensor& x) { return x + at::ones({temporary}, gpu(at::kByte))[0]; };
  const UnaryFunction function(body);
  compare(function, body, 4);
  check_stayed_eager(function.stats(), "out of memory");
}

TORCH_TEST("the callable's own exception reaches the caller, in a warm-up or a recording") {
  const int failing_call = GENERATE(0, 1);
  bool failing = false;
  const UnaryFunction function([&](const Tensor& x) {
    Tensor y = mlp(x);
    if (failing) throw std::out_of_range("the callable's own");
    return y;
  });
  if (failing_call == 1) function(noise({4, width}));
  failing = true;
  CHECK_THROWS_AS(function(noise({4, width})), std::out_of_range);
  failing = false;
  compare(function, model);
  CHECK(function.stats().replays >= 9);
  CHECK(warnings.empty());
}

TORCH_TEST("a callable with host state runs once a call, and is never replayed") {
  int count = 0;
  Tensor state;
  const std::vector<std::pair<std::string, Unary>> cases = {
      {"different work", [&](const Tensor& x) { return x + ++count; }},
      {"keeps tensors", [&](const Tensor& x) { return state = state * 0.5 + x; }},
      {"", [&](const Tensor& x) { return x - std::exchange(state, x); }},
      {"", [&](const Tensor& x) { return at::manual_seed(4), x + noise({width}); }},
  };
  Tensors inputs;
  for (int call = 0; call < 16; ++call) inputs.push_back(noise({4, width}));
  for (const auto& [reason, body] : cases) {
    warnings.clear();
    const auto results = [&](const Unary& step) {
      count = 0;
      state = noise({4, width}).zero_();
      Tensors all;
      for (const Tensor& x : inputs) all.push_back(step(x));
      return all;
    };
    const UnaryFunction function(body);
    CHECK(identical(results(std::cref(function)), results(body)));
    check_stayed_eager(function.stats(), reason);
  }
}

TORCH_TEST("tensors that a callable uses up, or assigns to an argument, aren't replayed") {
  Tensors queue;
  for (int i = 0; i < 12; ++i) queue.push_back(at::full({4}, i, gpu()));
  const capgraph::TorchFunction pop([&] {
    Tensor doubled = queue.back() * 2;
    queue.pop_back();
    return doubled;
  });
  for (int i = 11; i >= 0; --i) REQUIRE(pop().eq(2 * i).all().item().toBool());
  check_stayed_eager(pop.stats(), "keeps tensors");

  warnings.clear();
  const capgraph::TorchFunction assign([](Tensor& x) { x = x + 1; });
  Tensor x = at::zeros({1}, gpu());
  for (int call = 0; call < 12; ++call) assign(x);
  CHECK(x.item().toInt() == 12);
  check_stayed_eager(assign.stats(), "assigns to an argument");
}

TORCH_TEST("a tensor that is first kept in a recording is safe from other keys' graphs") {
  Tensor kept;
  bool keeping = false;
  const UnaryFunction function([&](const Tensor& x) {
    if (keeping) kept = x * 2;
    return mlp(x);
  });
  compare(function, model);
  const Tensor x = noise({3, width});
  function(x);
  keeping = true;
  CHECK(identical(function(x), model(x)));
  keeping = false;
  compare(function, model);
  CHECK(identical(kept, x * 2));
  CHECK(function.stats().captures == 2);
  CHECK(function.stats().cached_graphs == 1);
}

TORCH_TEST("a callable that keeps a result of a failed recording isn't run again") {
  Tensor state = noise({4});
  const capgraph::TorchFunction function([&] {
    if (!is_recording()) return;
    state = state + 1;
    c10::cuda::getCurrentCUDAStream().synchronize();
  });
  function();
  CHECK_SAYS(message_of(std::cref(function)), "hold no values");
}

TORCH_TEST("a graph is dropped when a tensor that it uses is replaced") {
  inference.reset();
  const Tensor scale = at::full({}, 2.0);
  const Unary body = [&](const Tensor& x) { return mlp(x) * scale; };
  const UnaryFunction function(body);
  const std::vector<std::function<void()>> changes = {
      [&] { weights[1] = noise({width, width}); },
      [&] { weights[1].set_data(noise({width, width})); },
      [&] { weights[1].t_(); },
      [&] { scale.fill_(3); },
  };
  compare(function, body);
  weights[0].mul_(2);
  compare(function, body);
  CHECK(function.stats().captures == 1);
  for (const auto& change : changes) {
    const capgraph::Stats before = function.stats();
    change();
    compare(function, body, 14);
    CHECK(function.stats().captures == before.captures + 1);
    CHECK(function.stats().replays == before.replays + 10);
  }
  CHECK(warnings.empty());
}

TORCH_TEST("an argument that aliases a tensor which the callable writes isn't copied") {
  const Tensor table = at::zeros({4, width}, gpu());
  const UnaryFunction function([&](const Tensor& x) { return table.add_(1), x * 1; });
  compare(function, [](const Tensor& x) { return x; }, 4);
  CHECK(function(table.alias()).eq(5).all().item().toBool());
  CHECK(function.stats().replays == 2);
  CHECK_SAYS(function.stats().last_reason, "shares memory");
}

TORCH_TEST("verification finds a change of host state, and work on the legacy stream") {
  capgraph::TorchOptions options;
  options.verify = true;
  double factor = 2;
  const Unary body = [&](const Tensor& x) { return mlp(x) * factor; };
  const UnaryFunction function(body, options);
  compare(function, body);
  CHECK(function.stats().replays == 10);
  factor = 3;
  CHECK_SAYS(message_of([&] { function(noise({4, width})); }), "the work has changed");

  const Unary stray = [](const Tensor& x) {
    Tensor y = x + 1;
    C10_CUDA_CHECK(cudaMemsetAsync(y.data_ptr(), 0, 16, cudaStreamLegacy));
    return y;
  };
  const UnaryFunction straying(stray, options);
  compare(straying, stray);
  check_stayed_eager(straying.stats(), "legacy stream");
}

}  // namespace torch_test
