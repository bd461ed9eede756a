// Programs of the kinds that break a plain recording of LibTorch. Each runs through TorchFunction
// and, where the layer is linked, through an unkeyed region.

#include "torch_rig.hpp"

namespace torch_test {
namespace {

enum class Way { torch_function, region };

Way each_way() {
  return has_layer() ? GENERATE(Way::torch_function, Way::region) : Way::torch_function;
}

class SpedUp {
 public:
  SpedUp(Way way, Unary body) : way_(way), body_(body), function_(std::move(body)) {}

  Tensor operator()(const Tensor& x) {
    if (way_ == Way::torch_function) return function_(x);
    Tensor result;
    region_.run(c10::cuda::getCurrentCUDAStream(), [&] { result = body_(x); });
    return result;
  }

  [[nodiscard]] capgraph::Stats stats() const {
    return way_ == Way::torch_function ? function_.stats() : region_.stats();
  }

  /// Graphs did the work, apart from warming up.
  void check_used_graphs(std::uint64_t warm_ups = 1) const {
    if (way_ == Way::region) return check_deferred();
    INFO(stats().last_reason);
    CHECK(stats().failed_captures == 0);
    CHECK(unrecorded_calls(stats()) == warm_ups);
    CHECK(stats().replays > 0);
  }

  void check_deferred() const {
    INFO(stats().last_reason);
    CHECK(stats().captures + stats().failed_captures == 0);
    CHECK(stats().deferred_calls == (has_layer() ? stats().calls : 0));
    CHECK((stats().launches_in_graphs > 0) == has_layer());
  }

 private:
  Way way_;
  Unary body_;
  UnaryFunction function_;
  capgraph::CapturedRegion region_;
};

constexpr example::Transformer::Shape tiny_transformer{2, 64, 4, 500, 48};

Tensor sample(const Tensor& logits, const std::optional<at::Generator>& generator = {}) {
  return at::multinomial(at::softmax(logits, -1), 1, false, generator);
}

}  // namespace

TORCH_TEST("a dozen shapes in rotation give eager's results, which later calls leave alone") {
  const example::Transformer encoder(tiny_transformer);
  const Unary encode = [&](const Tensor& ids) {
    return encoder.encode(ids, ids.remainder(5) != 1);
  };
  SpedUp fast(each_way(), encode);
  Tensors inputs;
  Tensors outputs;
  for (int call = 0; call < 60; ++call) {
    inputs.push_back(at::randint(500, {1 + call % 3, 8 + 8 * (call % 4)}, gpu(at::kLong)));
    outputs.push_back(fast(inputs.back()));
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) REQUIRE(identical(outputs[i], encode(inputs[i])));
  fast.check_used_graphs(12);
  CHECK(warnings.empty());
}

TORCH_TEST("tensors that are allocated between calls keep their values") {
  SpedUp fast(each_way(), model);
  const bool emptying = GENERATE(false, true);
  Tensors bystanders;
  for (int call = 0; call < 20; ++call) {
    const Tensor x = noise({4, width});
    REQUIRE(identical(fast(x), model(x)));
    if (emptying) c10::cuda::CUDACachingAllocator::emptyCache();
    // The size of the model's temporaries, so they would be given the same blocks.
    for (int i = 0; i < 4; ++i) bystanders.push_back(at::full({4, width}, 7, gpu()));
  }
  CHECK(at::stack(bystanders).eq(7).all().item().toBool());
  fast.check_used_graphs();
}

TORCH_TEST("another thread may empty the allocator's cache at any time") {
  SpedUp fast(each_way(), model);
  std::atomic<bool> done{false};
  int wrong_results = 0;
  int overwritten = 0;
  const auto call = [&] {
    const std::shared_ptr<void> at_end(nullptr, [&](void*) { done = true; });
    for (int i = 0; i < 120; ++i) {
      const Tensor x = noise({1 + 700 * (i % 12), width});
      wrong_results += identical(fast(x), model(x)) ? 0 : 1;
    }
  };
  const auto empty = [&] {
    while (!done) {
      c10::cuda::CUDACachingAllocator::emptyCache();
      const Tensor own = at::full({1 << 19}, 3, gpu());
      std::this_thread::sleep_for(std::chrono::microseconds(300));
      overwritten += own.eq(3).all().item().toBool() ? 0 : 1;
    }
  };
  run_on_threads({call, empty});
  CHECK(wrong_results == 0);
  CHECK(overwritten == 0);
  fast.check_used_graphs(12);
}

TORCH_TEST("inputs may be prefetched on another stream, and marked with record_stream") {
  SpedUp fast(each_way(), model);
  const c10::cuda::CUDAStream copier = c10::cuda::getStreamFromPool();
  const c10::cuda::CUDAStreamGuard compute(c10::cuda::getStreamFromPool());
  C10_CUDA_CHECK(cudaDeviceSynchronize());
  Tensors batches;
  Tensors outputs;
  for (int call = 0; call < 20; ++call) {
    batches.push_back(at::randn({4, width}).pin_memory());
    Tensor x;
    at::cuda::CUDAEvent arrived;
    {
      const c10::cuda::CUDAStreamGuard copying(copier);
      x = batches.back().to(gpu(), /*non_blocking=*/true);
      arrived.record();
    }
    arrived.block(compute.current_stream());
    x.record_stream(compute.current_stream());
    outputs.push_back(fast(x));
  }
  for (std::size_t i = 0; i < batches.size(); ++i) {
    REQUIRE(identical(outputs[i], model(batches[i].cuda())));
  }
  fast.check_used_graphs();
}

TORCH_TEST("a pinned temporary carries each call's own values") {
  float host_value = 0;
  const Unary body = [&](const Tensor& x) {
    const Tensor staged = at::empty({width}, at::TensorOptions().pinned_memory(true));
    std::fill_n(staged.data_ptr<float>(), width, host_value);
    return mlp(mlp(x) + staged.to(gpu(), /*non_blocking=*/true));
  };
  SpedUp fast(each_way(), body);
  const Tensor x = noise({4, width});
  Tensors outputs;
  for (int call = 0; call < 20; ++call) {
    host_value = static_cast<float>(call);
    outputs.push_back(fast(x));
  }
  for (std::size_t call = 0; call < outputs.size(); ++call) {
    host_value = static_cast<float>(call);
    REQUIRE(identical(outputs[call], body(x)));
  }
  fast.check_deferred();
}

TORCH_TEST("sampling and dropout draw eager's numbers, and leave the generator where eager does") {
  const Unary body = [&](const Tensor& x) { return sample(at::dropout(mlp(x), 0.3, true)); };
  SpedUp fast(each_way(), body);
  const Tensor x = noise({32, width});
  const auto draws = [&](const Unary& step) {
    Tensors all;
    for (int call = 0; call < 20; ++call) {
      if (call % 8 == 0) at::manual_seed(static_cast<std::uint64_t>(call));
      all.push_back(step(x));
      if (call % 3 == 0) all.push_back(noise({5}));
    }
    return all;
  };
  const Tensors expected = draws(body);
  CHECK_FALSE(identical(expected[2], expected[3]));
  CHECK(identical(draws(std::ref(fast)), expected));
  fast.check_used_graphs();
}

TORCH_TEST("autocast may be switched between calls, and weights changed under it") {
  // Autocast caches the casts of leaves that require gradients.
  inference.reset();
  for (const Tensor& weight : weights) weight.requires_grad_(true);
  const at::NoGradGuard no_gradients;
  SpedUp fast(each_way(), model);
  for (int call = 0; call < 18; ++call) {
    std::optional<Autocast> autocast;
    if (call % 3 != 0) autocast.emplace(call % 3 == 1 ? at::kHalf : at::kBFloat16);
    const Tensor x = noise({4, width});
    const Tensor expected = model(x);
    REQUIRE(identical(fast(x), expected));
    weights[0].mul_(1.01);
  }
  fast.check_used_graphs(3);
}

TORCH_TEST("a body may read values with item and cpu, and runs once a call") {
  const bool by_item = GENERATE(true, false);
  int runs = 0;
  const Unary body = [&](const Tensor& x) {
    ++runs;
    const Tensor y = mlp(x);
    const Tensor best = y.argmax();
    return mlp(y * (by_item ? best.item() : best.cpu().item()));
  };
  SpedUp fast(each_way(), body);
  for (int call = 0; call < 20; ++call) {
    const Tensor x = noise({4, width});
    REQUIRE(identical(fast(x), body(x)));
  }
  CHECK(runs == 40);
  fast.check_deferred();
}

TORCH_TEST("two models generate text on two threads") {
  const Way way = each_way();
  struct Writer {
    example::Transformer model{tiny_transformer};
    example::Transformer::Caches caches = model.make_caches(2, tiny_transformer.positions);
    Tensor position = at::zeros({1}, gpu(at::kLong));
    at::Generator generator = seeded_generator(0);
    Unary step = [this](const Tensor& token) {
      Tensor next = sample(model.decode(token, position, caches), generator);
      position.add_(1);
      return next;
    };

    Tensor write(const Unary& next_token) {
      generator.set_current_seed(5);
      position.zero_();
      Tensors text = {at::zeros({2, 1}, gpu(at::kLong))};
      for (int i = 0; i < 40; ++i) text.push_back(next_token(text.back()));
      return at::cat(text, 1);
    }
  };
  Writer first;
  Writer second;
  SpedUp fast_first(way, first.step);
  SpedUp fast_second(way, second.step);
  Tensors texts(2);
  run_on_threads({[&] { texts[0] = first.write(std::ref(fast_first)); },
                  [&] { texts[1] = second.write(std::ref(fast_second)); }});
  CHECK(identical(texts[0], first.write(first.step)));
  CHECK(identical(texts[1], second.write(second.step)));
  fast_first.check_used_graphs();
  fast_second.check_used_graphs();
}

TORCH_TEST("a cache may grow by cat") {
  const example::Transformer decoder(tiny_transformer);
  example::Transformer::Caches caches;
  const Unary step = [&](const Tensor& token) { return decoder.decode_and_grow(token, caches); };
  const auto all_logits = [&](const Unary& next) {
    caches = decoder.make_caches(1, 0);
    Tensors logits = {next(at::zeros({1, 1}, gpu(at::kLong)))};
    for (int i = 0; i < 40; ++i) logits.push_back(next(logits.back().argmax(-1, true)));
    return logits;
  };
  SpedUp fast(each_way(), step);
  const Tensors expected = all_logits(step);
  CHECK(identical(all_logits(std::ref(fast)), expected));
  fast.check_deferred();
}

TORCH_TEST("a training step gives eager's losses and weights") {
  inference.reset();
  const Tensors initial = weights;
  const Unary step = [&](const Tensor& x) {
    const Tensor loss = at::dropout(mlp(x), 0.1, true).square().mean();
    loss.backward();
    const at::NoGradGuard no_gradients;
    for (Tensor& weight : weights) {
      weight.sub_(weight.grad(), 0.05);
      weight.mutable_grad().reset();
    }
    return loss.detach();
  };
  const auto train = [&](const Unary& one_step) {
    at::manual_seed(3);
    for (std::size_t i = 0; i < weights.size(); ++i) {
      weights[i] = initial[i].clone().requires_grad_(true);
    }
    Tensors history;
    for (int i = 0; i < 20; ++i) history.push_back(one_step(noise({16, width})));
    for (const Tensor& weight : weights) history.push_back(weight.detach());
    return history;
  };
  SpedUp fast(each_way(), step);
  const Tensors expected = train(step);
  CHECK_FALSE(identical(expected.back(), initial.back()));
  CHECK(identical(train(std::ref(fast)), expected));
  fast.check_deferred();
}

}  // namespace torch_test
