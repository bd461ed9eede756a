// A TorchFunction's graphs: their bounds, their memory, and the streams and threads that use them.

#include "torch_rig.hpp"

namespace torch_test {

TORCH_TEST("a replay runs no host code, and is counted and reported") {
  int runs = 0;
  const int line = __LINE__ + 1;
  const UnaryFunction function([&](const Tensor& x) { return ++runs, mlp(x); });
  compare(function, model);
  const capgraph::Stats stats = function.stats();
  CHECK(runs == 2);
  CHECK(stats.calls == 12);
  CHECK(unrecorded_calls(stats) == 1);
  CHECK(stats.captures == 1);
  CHECK(stats.replays == 10);
  CHECK(stats.cached_bytes > 0);
  CHECK_SAYS(capgraph::report(), "graphs_test.cpp:" + std::to_string(line));
  capgraph::reset_all();
  CHECK(function.stats().cached_graphs == 0);
}

TORCH_TEST("the switches that choose kernels are part of the key") {
  const Tensor weight = noise({512, 512});
  const Unary body = [&](const Tensor& x) { return at::mm(x, weight); };
  const UnaryFunction function(body);
  const Tensor x = noise({512, 512});
  Tensors results;
  for (int call = 0; call < 8; ++call) {
    at::globalContext().setAllowTF32CuBLAS(call % 2 == 0);
    results.push_back(function(x));
    CHECK(identical(results.back(), body(x)));
  }
  CHECK_FALSE(identical(results[6], results[7]));
  inference.reset();
  for (int call = 0; call < 3; ++call) CHECK_FALSE(function(x).is_inference());
  CHECK(function.stats().cached_graphs == 3);
}

TORCH_TEST("prepare works on a new thread, and leaves tensors and generators as they were") {
  const Tensor total = at::zeros({width}, gpu());
  const Tensor filters = noise({8, 4, 3});
  const Unary body = [&](const Tensor& x) {
    total.add_(at::dropout(mlp(x.mul_(2)), 0.5, true).sum(0));
    return at::conv1d((x + total).unsqueeze(0), filters);
  };
  capgraph::TorchOptions options;
  options.max_graphs = 1;
  UnaryFunction function(body, options);
  const Tensor x = noise({4, width});
  const Tensor original = x.clone();
  at::manual_seed(6);
  run_on_threads({[&] { function.prepare(x); }});
  CHECK(identical(x, original));
  function.freeze();

  const Tensors ours = {function(x), function(x), total.clone()};
  CHECK(function.stats().replays == 2);
  at::manual_seed(6);
  total.zero_();
  CHECK(identical(ours, Tensors{body(original), body(original), total}));

  for (int call = 0; call < 3; ++call) function(noise({width, 4}).t());
  CHECK(function.stats().captures == 1);
  CHECK_SAYS(function.stats().last_reason, "frozen");
  function.thaw();
  for (int call = 0; call < 3; ++call) function(noise({width, 4}).t());
  CHECK(function.stats().cached_graphs == 2);
  CHECK(function.invalidate(x));
  CHECK_FALSE(function.invalidate(x));
  function.reset();
  CHECK(function.stats().cached_graphs == 0);

  UnaryFunction waiting([](const Tensor& y) { return y * y.sum().item(); });
  CHECK_SAYS(message_of([&] { waiting.prepare(x); }),
             "can't prepare: the callable calls aten::item");
}

TORCH_TEST("a prepared graph is found, though the callable's first run changed a switch") {
  at::globalContext().setAllowTF32CuBLAS(true);
  UnaryFunction function([&](const Tensor& x) {
    at::globalContext().setAllowTF32CuBLAS(false);
    return mlp(x);
  });
  function.prepare(noise({4, width}));
  function.freeze();
  compare(function, model, 3);
  CHECK(function.stats().replays == 3);
}

TORCH_TEST("keys share their temporaries' memory, and a function gives it back") {
  constexpr std::int64_t temporary = 64 << 20;
  const std::int64_t before = reserved_after_emptying();
  {
    const UnaryFunction function(
        [](const Tensor& x) { return x + at::ones({temporary}, gpu(at::kByte)).max(); });
    for (int call = 0; call < 24; ++call) function(noise({1 + call % 8}));
    CHECK(function.stats().cached_graphs == 8);
    CHECK(reserved_after_emptying() - before >= temporary);
    CHECK(reserved_after_emptying() - before < 2 * temporary);
  }
  CHECK(reserved_after_emptying() - before < temporary / 4);
}

TORCH_TEST("graphs may be evicted and destroyed while their launches are in flight") {
  capgraph::TorchOptions options;
  options.max_graphs = 2;
  std::optional<UnaryFunction> function(std::in_place, model, options);
  Tensors inputs;
  Tensors outputs;
  for (int call = 0; call < 20; ++call) {
    inputs.push_back(noise({1 + call / 4, width}));
    if (call % 4 == 3) delay_stream();
    outputs.push_back((*function)(inputs.back()));
  }
  CHECK(function->stats().evictions == 3);
  CHECK(function->stats().replays == 10);
  // On another stream, where nothing but the destructor's wait protects the launch.
  const c10::cuda::CUDAStream side = c10::cuda::getStreamFromPool();
  C10_CUDA_CHECK(cudaDeviceSynchronize());
  {
    const c10::cuda::CUDAStreamGuard elsewhere(side);
    delay_stream();
    outputs.back() = (*function)(inputs.back());
  }
  function.reset();
  CHECK(side.query());
  for (std::size_t i = 0; i < inputs.size(); ++i) REQUIRE(identical(outputs[i], model(inputs[i])));
}

TORCH_TEST("calls on different streams don't overwrite each other's buffers") {
  const Unary body = [&](const Tensor& x) { return delay_stream(), mlp(x); };
  const UnaryFunction function(body);
  compare(function, model, 3);
  const std::array streams = {c10::cuda::getStreamFromPool(), c10::cuda::getDefaultCUDAStream(),
                              c10::cuda::getStreamFromPool()};
  Tensors inputs;
  Tensors outputs;
  for (int call = 0; call < 6; ++call) inputs.push_back(noise({4, width}));
  C10_CUDA_CHECK(cudaDeviceSynchronize());
  for (std::size_t call = 0; call < inputs.size(); ++call) {
    const c10::cuda::CUDAStreamGuard current(streams.at(call % 3));
    outputs.push_back(function(inputs[call]));
  }
  C10_CUDA_CHECK(cudaDeviceSynchronize());
  for (std::size_t i = 0; i < inputs.size(); ++i) CHECK(identical(outputs[i], model(inputs[i])));
  CHECK(function.stats().replays == 7);
}

TORCH_TEST("two functions that draw on two streams each get eager's numbers") {
  const Unary slow = [](const Tensor& x) { return delay_stream(), at::rand_like(x); };
  const Unary quick = [](const Tensor& x) { return at::rand_like(x); };
  const UnaryFunction slow_function(slow);
  const UnaryFunction quick_function(quick);
  const Tensor x = noise({100});
  const c10::cuda::CUDAStream side = c10::cuda::getStreamFromPool();
  const auto draws = [&](const Unary& first, const Unary& second) {
    at::manual_seed(8);
    Tensors all;
    for (int call = 0; call < 5; ++call) {
      all.push_back(first(x));
      const c10::cuda::CUDAStreamGuard elsewhere(side);
      all.push_back(second(x));
    }
    C10_CUDA_CHECK(cudaDeviceSynchronize());
    return all;
  };
  CHECK(identical(draws(std::cref(slow_function), std::cref(quick_function)), draws(slow, quick)));
  CHECK(slow_function.stats().replays == 3);
}

TORCH_TEST("threads share one function, while others draw from the default generator") {
  const UnaryFunction function(model);
  std::atomic<int> wrong{0};
  const auto call = [&] {
    for (int i = 0; i < 100; ++i) {
      const Tensor x = noise({1 + i % 10, width});
      wrong += identical(function(x), model(x)) ? 0 : 1;
    }
  };
  run_on_threads({call, call, call, call});
  CHECK(wrong == 0);
  INFO(function.stats().last_reason);
  CHECK(function.stats().captures == 10);
  CHECK(function.stats().replays >= 350);
}

TORCH_TEST("functions on several threads never draw the same numbers from one generator") {
  const UnaryFunction graphed([](const Tensor& x) { return at::rand_like(x); });
  const UnaryFunction also_graphed([](const Tensor& x) { return at::rand_like(x); });
  const UnaryFunction eager([](const Tensor& x) { return at::rand_like(x) + x.sum().item(); });
  std::array<Tensors, 3> draws;
  const auto draw = [&](const UnaryFunction& function, Tensors& into) {
    return [from = &function, to = &into] {
      for (int i = 0; i < 120; ++i) {
        to->push_back((*from)(at::zeros({1 + i % 20}, gpu(at::kDouble))));
      }
    };
  };
  run_on_threads({draw(graphed, draws[0]), draw(also_graphed, draws[1]), draw(eager, draws[2])});
  const Tensor all = at::cat({at::cat(draws[0]), at::cat(draws[1]), at::cat(draws[2])});
  CHECK(std::get<0>(at::_unique(all)).numel() == all.numel());
  CHECK(graphed.stats().replays == 80);
  CHECK(also_graphed.stats().replays == 80);
}

TORCH_TEST("a call inside another function or capture becomes part of it") {
  std::optional<UnaryFunction> inner(std::in_place, model);
  compare(*inner, model, 3);
  const UnaryFunction outer([&](const Tensor& x) { return (*inner)((*inner)(x)); });
  compare(outer, [&](const Tensor& x) { return mlp(mlp(x)); });
  CHECK(outer.stats().replays == 10);

  const Tensor x = noise({4, width});
  C10_CUDA_CHECK(cudaDeviceSynchronize());
  const c10::cuda::CUDAStreamGuard side(c10::cuda::getStreamFromPool());
  at::cuda::CUDAGraph theirs;
  theirs.capture_begin();
  const Tensor y = (*inner)(x);
  const capgraph::Stats stats = inner->stats();
  inner.reset();
  theirs.capture_end();
  x.normal_();
  theirs.replay();
  CHECK(identical(y, model(x)));
  CHECK(stats.replays == 1);
  CHECK_SAYS(stats.last_reason, "part of another capture");
}

TORCH_TEST("a replay keeps its place among the launches of a region around it") {
  const UnaryFunction function(model);
  capgraph::CapturedRegion region;
  const Unary around = [&](const Tensor& x) {
    Tensor y;
    region.run(c10::cuda::getCurrentCUDAStream(), [&] { y = mlp(function(mlp(x))); });
    return y;
  };
  for (int call = 0; call < 12; ++call) {
    const Tensor x = noise({4, width});
    REQUIRE(identical(around(x), mlp(mlp(mlp(x)))));
  }
  CHECK(function.stats().replays == 10);
  CHECK((region.stats().launches_in_graphs > 0) == has_layer());
}

TORCH_TEST("a function's graphs move with it") {
  UnaryFunction first(model);
  compare(first, model, 3);
  const UnaryFunction second = std::move(first);
  compare(second, model, 3);
  CHECK(second.stats().replays == 4);
  // NOLINTNEXTLINE(bugprone-use-after-move)
  CHECK_SAYS(message_of([&] { first.reset(); }), "moved from");
}

TORCH_TEST("the order of preference of attention's back ends is part of the key") {
  at::Context& context = at::globalContext();
  const Unary body = [](const Tensor& x) { return at::scaled_dot_product_attention(x, x, x); };
  const Tensor x = (noise({1, 4, 128, width}) / 2).to(at::kHalf);
  const Tensor fused = body(x);  // The first call may set the order itself.
  std::vector<std::int64_t> original;
  for (const at::SDPBackend backend : context.sDPPriorityOrder()) {
    original.push_back(static_cast<std::int64_t>(backend));
  }
  const std::shared_ptr<void> at_end(nullptr,
                                     [&](void*) { context.setSDPPriorityOrder(original); });
  const UnaryFunction function(body);
  for (int call = 0; call < 3; ++call) function(x);
  std::vector<std::int64_t> math_first = original;
  std::stable_partition(math_first.begin(), math_first.end(), [](std::int64_t backend) {
    return backend == static_cast<std::int64_t>(at::SDPBackend::math);
  });
  context.setSDPPriorityOrder(math_first);
  REQUIRE_FALSE(identical(body(x), fused));
  CHECK(identical(function(x), body(x)));
  CHECK(function.stats().replays == 1);
}

TORCH_TEST("a graph holds none of autocast's cached casts, even if grad mode was on") {
  inference.reset();
  for (const Tensor& weight : weights) weight.requires_grad_(true);  // As in any nn::Module.
  const Unary body = [&](const Tensor& x) {
    const at::NoGradGuard no_gradients;
    return mlp(x);
  };
  const UnaryFunction function(body);
  const Tensor x = noise({4, width});
  Tensor expected;
  {
    const Autocast first_request(at::kHalf);
    expected = body(x);
    for (int call = 0; call < 3; ++call) REQUIRE(identical(function(x), expected));
  }
  // These are given the memory of the casts that autocast has now dropped.
  Tensors bystanders;
  for (int i = 0; i < 256; ++i) bystanders.push_back(at::full({width, width}, 7, gpu(at::kHalf)));
  const Autocast second_request(at::kHalf);
  INFO("replays so far: " << function.stats().replays);
  CHECK(identical(function(x), expected));
  CHECK(function.stats().replays == 2);
}

}  // namespace torch_test
