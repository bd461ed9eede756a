// TorchScript, whose fused kernels aren't operations, and its containers.

#include "torch_rig.hpp"

#include <torch/csrc/jit/api/module.h>

namespace torch_test {

TORCH_TEST("state that only a fused kernel reads and replaces isn't replayed") {
  torch::jit::Module cell("cell");
  cell.define(R"(
def forward(self, x, h):
    n = h * 0.5 + x
    return torch.tanh(n) * 2, n
)");
  Tensor state = at::zeros({4, width}, gpu());
  const Unary step = [&](const Tensor& x) {
    const auto both = cell.forward({x, state}).toTuple();
    state = both->elements()[1].toTensor();
    return both->elements()[0].toTensor();
  };
  Tensors inputs;
  for (int call = 0; call < 12; ++call) inputs.push_back(noise({4, width}));
  const auto results = [&](const Unary& next) {
    state = at::zeros({4, width}, gpu());
    Tensors all;
    for (const Tensor& x : inputs) all.push_back(next(x));
    return all;
  };
  results(step);  // TorchScript optimises the module.
  const UnaryFunction function(step);
  const Tensors expected = results(step);
  const Tensors ours = results(std::cref(function));
  INFO("replays: " << function.stats().replays << ", " << function.stats().last_reason);
  CHECK(identical(ours, expected));
  CHECK(function.stats().replays == 0);
  CHECK_SAYS(function.stats().last_reason, "keeps tensors");
}

TORCH_TEST("a graph is dropped when a weight that only a fused kernel reads is freed") {
  torch::jit::Module module("model");
  module.register_parameter("weight", weights[0], false);
  module.register_parameter("scale", noise({width}), false);
  module.define(R"(
def forward(self, x):
    s = self.scale
    return torch.tanh(torch.matmul(x, self.weight) * s) * 2
)");
  const Unary body = [&](const Tensor& x) { return module.forward({x}).toTensor(); };
  for (int call = 0; call < 6; ++call) body(noise({4, width}));
  const UnaryFunction function(body);
  compare(function, body, 6);
  module.setattr("scale", noise({width}));  // Frees the old one.
  compare(function, body, 6);
  CHECK(function.stats().captures == 2);
  CHECK(function.stats().replays >= 5);
}

TORCH_TEST("state that is kept and returned as one IValue survives other keys") {
  c10::IValue state;
  const auto body = [&](const Tensor& x, bool advance) -> c10::IValue {
    if (!advance) return mlp(x);
    state = c10::ivalue::Tuple::create(state.toTupleRef().elements()[0].toTensor() + x);
    return state;
  };
  const capgraph::TorchFunction function(body);
  const Tensor x = noise({4, width});
  const auto last_state = [&](const auto& step) {
    state = c10::ivalue::Tuple::create(at::zeros({4, width}, gpu()));
    for (int call = 0; call < 3; ++call) step(x, false);
    for (int call = 0; call < 4; ++call) {
      step(x, true);
      step(x, false);
    }
    return state.toTupleRef().elements()[0].toTensor().clone();
  };
  const Tensor expected = last_state(body);
  CHECK(identical(last_state(function), expected));
  CHECK(function.stats().cached_graphs == 1);
}

}  // namespace torch_test
