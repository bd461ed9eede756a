// A small text generator that samples its tokens, sped up in two ways. Each must choose the very
// tokens that eager LibTorch chooses.

#include "libtorch/transformer.hpp"
#include "support.hpp"

#include <capgraph/capgraph.hpp>
#include <capgraph/torch.hpp>

namespace {

using example::Transformer;
using Text = std::vector<std::int64_t>;

constexpr std::int64_t length = 48;

at::Tensor sample(const at::Tensor& logits) { return at::multinomial(at::softmax(logits, -1), 1); }

at::Tensor zeros(at::IntArrayRef sizes) {
  return at::zeros(sizes, at::TensorOptions(at::kCUDA).dtype(at::kLong));
}

template <class Step>
Text generate(const Step& next_token) {
  at::manual_seed(7);
  Text text;
  at::Tensor token = zeros({1, 1});
  const at::Tensor position = zeros({1});
  for (std::int64_t i = 0; i < length; ++i) {
    token = next_token(token, position);
    position.add_(1);
    text.push_back(token.item().toLong());
  }
  return text;
}

/// The fastest way, for a step whose shapes repeat and that doesn't wait for the GPU.
void with_torch_function(const Transformer& model) {
  const Transformer::Caches caches = model.make_caches(1, length);
  const auto step = [&](const at::Tensor& token, const at::Tensor& position) {
    return sample(model.decode(token, position, caches));
  };

  const capgraph::TorchFunction graphed_step(step);

  example::expect(generate(graphed_step) == generate(step), "eager's text");
  example::expect(graphed_step.stats().replays == length - 2, "replays from the third step on");
}

/// For any code at all: here the caches grow, and each step waits for its token. This needs the
/// program to link capgraph::layer.
void with_the_layer(const Transformer& model) {
  const auto generate_with = [&](const auto& run) {
    at::manual_seed(7);
    Text text;
    at::Tensor token = zeros({1, 1});
    Transformer::Caches caches = model.make_caches(1, 0);
    for (std::int64_t i = 0; i < length; ++i) {
      run([&] {
        token = sample(model.decode_and_grow(token, caches));
        text.push_back(token.item().toLong());
      });
    }
    return text;
  };

  const Text eager = generate_with([](const auto& step) { step(); });
  const Text deferred = generate_with([](const auto& step) {
    CAPTURED(c10::cuda::getCurrentCUDAStream()) { step(); };
  });

  example::expect(deferred == eager, "eager's text");
  example::expect(capgraph::report().find("sent in graphs") != std::string::npos, "the layer");
}

void run_both_ways() {
  const c10::InferenceMode inference;
  const Transformer model({/*layers=*/4, /*width=*/256, /*heads=*/4, /*vocabulary=*/1000, length});
  with_torch_function(model);
  with_the_layer(model);
  std::printf("%s", capgraph::report().c_str());
}

}  // namespace

int main() { return example::run(run_both_ways); }
