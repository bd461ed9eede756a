// Random numbers, where PyTorch keeps more state than a seed and an offset.

#include "torch_rig.hpp"

namespace torch_test {
namespace {

/// Two layers with dropout between them, which cuDNN does from a state buffer of its own.
struct DroppingLstm {
  DroppingLstm() {
    for (int layer = 0; layer < 2; ++layer) {
      parameters.push_back(noise({128, 32}) / 4);
      parameters.push_back(noise({128, 32}) / 4);
    }
    at::_cudnn_rnn_flatten_weight(parameters, 2, 32, /*mode=*/2, 32, 0, 2, false, false);
  }
  Tensor operator()(const Tensor& x) const {
    const Tensor zero = at::zeros({2, x.size(1), 32}, gpu());
    return std::get<0>(at::lstm(x, {zero, zero}, parameters, false, 2, 0.5, true, false, false));
  }
  Tensors parameters;
};

}  // namespace

TORCH_TEST("a model that draws nothing doesn't disturb a thread that draws") {
  // Attention and dropout in evaluation are tagged as able to draw, but don't.
  const UnaryFunction encoder([&](const Tensor& x) {
    Tensor y = x;
    for (int layer = 0; layer < 6; ++layer) {
      y = at::dropout(at::scaled_dot_product_attention(y, y, y), 0.1, false);
    }
    return y;
  });
  std::atomic<bool> done{false};
  int thrown = 0;
  std::string message;
  const auto encode = [&] {
    const std::shared_ptr<void> at_end(nullptr, [&](void*) { done = true; });
    for (int call = 0; call < 60; ++call) encoder(at::ones({1, 2, 8 + call / 3, width}, gpu()));
  };
  const auto sample = [&] {
    while (!done) {
      try {
        noise({4});
      } catch (const c10::Error& error) {
        if (thrown++ == 0) message = error.what_without_backtrace();
      }
    }
  };
  run_on_threads({encode, sample});
  INFO(message);
  CHECK(thrown == 0);
  CHECK(encoder.stats().replays >= 15);
}

TORCH_TEST("cuDNN's LSTM dropout follows manual_seed") {
  const DroppingLstm lstm;
  const Unary body = std::cref(lstm);
  const UnaryFunction function(body);
  const Tensor x = noise({5, 3, 32});
  const auto draws = [&](const Unary& step) {
    Tensors all;
    for (int call = 0; call < 18; ++call) {
      if (call % 6 == 0) at::manual_seed(9);
      all.push_back(step(x));
    }
    return all;
  };
  const Tensors expected = draws(body);
  REQUIRE(identical(draws(body), expected));
  const Tensors ours = draws(std::cref(function));
  INFO("replays: " << function.stats().replays << ", " << function.stats().last_reason);
  CHECK(identical(ours, expected));
  check_stayed_eager(function.stats(), "recurrent layer with dropout");
}

TORCH_TEST("a replay that draws doesn't reseed an eager LSTM's dropout") {
  const DroppingLstm lstm;
  const Unary add_noise = [](const Tensor& x) { return x + at::randn_like(x); };
  const UnaryFunction function(add_noise);
  const Tensor x = noise({5, 3, 32});
  const auto draws = [&](const Unary& step) {
    at::manual_seed(9);
    Tensors all;
    for (int call = 0; call < 6; ++call) all.push_back(lstm(step(x)));
    return all;
  };
  const Tensors expected = draws(add_noise);
  REQUIRE(identical(draws(add_noise), expected));
  CHECK(identical(draws(std::cref(function)), expected));
  CHECK(function.stats().replays == 4);
}

TORCH_TEST("a callable that restores the generator's state, as fork_rng does") {
  const Unary body = [](const Tensor& x) {
    at::Generator generator = at::cuda::detail::getDefaultCUDAGenerator();
    const Tensor state = generator.get_state();
    Tensor y = at::rand_like(x);
    generator.set_state(state);
    return y;
  };
  const UnaryFunction function(body);
  compare(function, body);
  check_stayed_eager(function.stats(), "sets a generator's seed or state");
}

TORCH_TEST("a captured generator is replaced for each request") {
  at::Generator generator;
  const Unary body = [&](const Tensor& x) { return x + at::randn({4}, generator, gpu()); };
  const UnaryFunction function(body);
  const Tensor x = noise({4});
  const auto requests = [&](const Unary& step) {
    Tensors all;
    for (std::uint64_t seed = 0; seed < 3; ++seed) {
      generator = seeded_generator(seed);  // The program has no reference to the old one now.
      for (int call = 0; call < 3; ++call) all.push_back(step(x));
    }
    return all;
  };
  CHECK(identical(requests(std::cref(function)), requests(body)));
  CHECK(function.stats().replays > 0);
}

}  // namespace torch_test
