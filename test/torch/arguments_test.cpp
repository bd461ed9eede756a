// What a TorchFunction takes and returns.

#include "torch_rig.hpp"

#include <torch/csrc/jit/api/module.h>

namespace torch_test {
namespace {

/// Gives equal arguments to `body` and to a function of it. Their results must be the same, and
/// so must what they leave of the memory that the arguments were cut from.
capgraph::Stats compare_on_views(const Listwise& body, const Listwise& cut,
                                 const capgraph::TorchOptions& options = {}) {
  const capgraph::TorchFunction function(body, options);
  for (int call = 0; call < 5; ++call) {
    const Tensor ours = noise({16, 64});
    const Tensor eagers = ours.clone();
    INFO("call " << call << ": " << function.stats().last_reason);
    REQUIRE(identical(function(cut({ours})), body(cut({eagers}))));
    REQUIRE(identical(ours, eagers));
  }
  return function.stats();
}

Tensors sum_each(const Tensors& all) {
  Tensors results;
  for (const Tensor& tensor : all) {
    results.push_back(tensor.defined() ? tensor * 2 : tensor);
    if (tensor.defined()) results.push_back(tensor.sum(-1));
  }
  return results;
}

}  // namespace

TORCH_TEST("arguments of any layout give eager's bits and strides") {
  const std::vector<Listwise> cuts = {
      [](const Tensors& x) { return Tensors{x[0].t()}; },
      [](const Tensors& x) { return Tensors{x[0].slice(1, 3, 60, 2)}; },
      [](const Tensors& x) { return Tensors{x[0].flatten().narrow(0, 1, 999)}; },
      [](const Tensors& x) { return Tensors{x[0][2].expand({5, 64})}; },
      [](const Tensors& x) { return Tensors{x[0].unfold(1, 8, 2)}; },
      [](const Tensors& x) { return Tensors{x[0].view({2, 8, 8, 8}).permute({0, 3, 1, 2})}; },
      [](const Tensors& x) { return Tensors{x[0].narrow(0, 0, 0), x[0][1][1], Tensor()}; },
      [](const Tensors& x) { return Tensors{x[0][1], x[0].view(at::kByte)[1].narrow(0, 3, 9)}; },
      [](const Tensors& x) { return Tensors{x[0].to(at::kDouble)[0].narrow(0, 2, 60), x[0] > 0}; },
  };
  for (std::size_t i = 0; i < cuts.size(); ++i) {
    INFO("cut " << i);
    CHECK(compare_on_views(sum_each, cuts[i]).replays == 3);
  }
}

TORCH_TEST("an argument that is changed in place is changed for the caller, aliases and all") {
  const Listwise body = [](const Tensors& x) {
    x[0].select(0, 1).mul_(3);
    at::_foreach_add_(at::TensorList(x[0]), 1);
    return Tensors{x[1] + 1};
  };
  const std::vector<Listwise> cuts = {
      [](const Tensors& x) { return Tensors{x[0], x[0].clone()}; },
      [](const Tensors& x) { return Tensors{x[0], x[0]}; },
      [](const Tensors& x) { return Tensors{x[0].slice(0, 4, 12), x[0].slice(0, 0, 8)}; },
      [](const Tensors& x) { return Tensors{x[0].slice(1, 0, 64, 2), x[0].slice(1, 1, 64, 2)}; },
      [](const Tensors& x) { return Tensors{x[0].t(), x[0][1].expand({2, 64})}; },
  };
  for (std::size_t i = 0; i < cuts.size(); ++i) {
    INFO("cut " << i);
    CHECK(compare_on_views(body, cuts[i]).replays == 3);
  }
}

TORCH_TEST("whether arguments alias is part of the key") {
  const auto body = [](Tensor& a, const Tensor& b) { return a.add_(1) * b; };
  const capgraph::TorchFunction function(body);
  for (int call = 0; call < 12; ++call) {
    Tensor ours = noise({8});
    Tensor eagers = ours.clone();
    const Tensor other = noise({8});
    const bool alias = call % 2 == 0;
    REQUIRE(identical(function(ours, alias ? ours : other), body(eagers, alias ? eagers : other)));
    REQUIRE(identical(ours, eagers));
  }
  CHECK(function.stats().cached_graphs == 2);
}

TORCH_TEST("a tensor that is passed twice is still one tensor, as multi-head attention asks") {
  const Listwise body = [](const Tensors& x) {
    return Tensors{x[0].is_same(x[1]) && x[0].equal(x[1]) ? x[0] + 1 : x[0] - 1};
  };
  CHECK(compare_on_views(body, [](const Tensors& x) { return Tensors{x[0], x[0]}; }).replays == 3);
}

TORCH_TEST("writes that no schema declares reach the caller too") {
  const Listwise cut = [](const Tensors& x) { return Tensors{x[0].slice(0, 2), x[0][0], x[0][1]}; };
  const Listwise raw_write = [](const Tensors& x) {
    C10_CUDA_CHECK(cudaMemsetAsync(x[1].data_ptr(), 0, 16, c10::cuda::getCurrentCUDAStream()));
    return Tensors{x[0] + 1};
  };
  const Listwise batch_norm = [](const Tensors& x) {
    return Tensors{at::batch_norm(x[0], {}, {}, x[1], x[2], true, 0.1, 1e-5, false)};
  };
  CHECK(compare_on_views(raw_write, cut).replays == 3);
  CHECK(compare_on_views(batch_norm, cut).replays == 3);
}

TORCH_TEST("results alias the arguments and weights that eager's alias") {
  const UnaryFunction unchanged([](const Tensor& x) { return x; });
  const Listwise body = [&](const Tensors& x) {
    const Tensor y = mlp(x[0]);
    return Tensors{
        x[0], x[0][1],        x[0].view(at::kInt),           weights[0], weights[1].t(), y, y,
        y[2], y.select(1, 3), (y + 1)[0].expand({2, width}), Tensor()};
  };
  const capgraph::TorchFunction function(body);
  for (int call = 0; call < 5; ++call) {
    const Tensor x = noise({6, width}).slice(0, 2);
    const Tensors results = function(Tensors{x});
    REQUIRE(identical(results, body({x})));
    CHECK(results[0].is_same(x));
    CHECK(results[1].data_ptr() == x[1].data_ptr());
    CHECK(results[2].data_ptr() == x.data_ptr());
    CHECK(results[3].data_ptr() == weights[0].data_ptr());
    CHECK(results[4].data_ptr() == weights[1].data_ptr());
    CHECK(results[5].is_same(results[6]));
    CHECK(results[7].data_ptr() == results[5][2].data_ptr());
    CHECK(unchanged(x).is_same(x));
  }
  CHECK(function.stats().replays == 3);
  CHECK(unchanged.stats().replays == 3);
}

TORCH_TEST("scalars, strings and optionals are part of the key") {
  enum class Sign { plus, minus };
  const auto body = [](const Tensor& x, double scale, const at::Scalar& shift, Sign sign,
                       const std::string& form, const std::optional<Tensor>& bias,
                       at::IntArrayRef sizes) {
    Tensor y = at::gelu(x * scale + shift, form);
    if (bias) y = y + *bias;
    return std::make_tuple(sign == Sign::plus ? y : -y, std::make_pair(y.view(sizes), y.numel()));
  };
  const capgraph::TorchFunction function(body);
  for (int call = 0; call < 28; ++call) {
    const int changed = call % 7;
    const Tensor x = noise({12});
    const auto both = [&](const auto&... arguments) {
      const auto [ours, our_rest] = function(x, arguments...);
      const auto [eagers, eagers_rest] = body(x, arguments...);
      REQUIRE(identical({ours, our_rest.first}, Tensors{eagers, eagers_rest.first}));
      REQUIRE(our_rest.second == 12);
    };
    both(changed == 1 ? 0.5 : 2.0, at::Scalar(changed == 2 ? 1 : 2),
         changed == 3 ? Sign::minus : Sign::plus, changed == 4 ? "tanh" : "none",
         changed == 5 ? std::optional(noise({12})) : std::nullopt,
         std::vector<std::int64_t>{changed == 6 ? 3 : 4, -1});
  }
  CHECK(function.stats().cached_graphs == 7);
  CHECK(function.stats().replays == 14);
}

TORCH_TEST("a function may take or return nothing") {
  const Tensor counter = at::zeros({1}, gpu());
  const capgraph::TorchFunction count([&] { counter.add_(1); });
  for (int call = 0; call < 9; ++call) count();
  CHECK(counter.item().toInt() == 9);
  CHECK(count.stats().replays == 7);
}

TORCH_TEST("a TorchScript module takes one line") {
  torch::jit::Module module("model");
  module.register_parameter("weight", weights[0], false);
  module.define(R"(
def forward(self, x):
    y = torch.matmul(x, self.weight)
    return torch.matmul(torch.tanh(y) * 2 + x, self.weight), {"hidden": y}, [torch.sigmoid(y) * y]
)");
  const capgraph::TorchFunction forward([&](const Tensor& x) { return module.forward({x}); });
  const auto tensors_of = [](const c10::IValue& result) {
    const auto& parts = result.toTupleRef().elements();
    return Tensors{parts[0].toTensor(), parts[1].toGenericDict().at("hidden").toTensor(),
                   parts[2].toTensorVector().at(0)};
  };
  // TorchScript's own results change as it optimises its first runs.
  for (int call = 0; call < 4; ++call) forward(noise({4, width}));
  for (int call = 0; call < 8; ++call) {
    const Tensor x = noise({4, width});
    REQUIRE(identical(tensors_of(forward(x)), tensors_of(module.forward({x}))));
  }
  INFO(forward.stats().last_reason);
  CHECK(forward.stats().replays >= 6);
  CHECK(warnings.empty());
}

TORCH_TEST("without copies of inputs, each address has a graph") {
  capgraph::TorchOptions options;
  options.copy_inputs = false;
  const Unary body = [&](const Tensor& x) { return mlp(x.add_(1)); };
  const UnaryFunction function(body, options);
  const Tensors slots = {noise({4, width}), noise({4, width})};
  for (std::size_t call = 0; call < 10; ++call) {
    const Tensor& slot = slots[call % 2];
    const Tensor eagers = slot.normal_().clone();
    REQUIRE(identical(function(slot), body(eagers)));
    REQUIRE(identical(slot, eagers));
  }
  CHECK(function.stats().cached_graphs == 2);
  CHECK(function.stats().replays == 6);
}

TORCH_TEST("without copies of outputs, a result lasts until its own key's next call") {
  capgraph::TorchOptions options;
  options.copy_outputs = false;
  std::optional<UnaryFunction> function(std::in_place, model, options);
  const Tensor small = noise({4, width});
  const Tensor large = noise({5, width});
  for (int call = 0; call < 2; ++call) (*function)(small);
  for (int call = 0; call < 2; ++call) (*function)(large);

  const Tensor result = (*function)(large);
  (*function)(small);
  CHECK(identical(result, model(large)));
  const Tensor next = noise({5, width});
  CHECK((*function)(next).data_ptr() == result.data_ptr());
  CHECK(function->stats().replays == 3);

  function.reset();
  c10::cuda::CUDACachingAllocator::emptyCache();
  CHECK(identical(result, model(next)));
}

TORCH_TEST("without copies of outputs, a result may be passed back, even to be written") {
  capgraph::TorchOptions options;
  options.copy_outputs = false;
  const bool writing = GENERATE(false, true);
  const Unary body = [&](const Tensor& x) { return mlp(writing ? x.mul_(0.5) : x); };
  const UnaryFunction function(body, options);
  Tensor ours = noise({4, width});
  Tensor eagers = ours.clone();
  for (int call = 0; call < 6; ++call) {
    ours = function(ours);
    eagers = body(eagers);
    REQUIRE(identical(ours, eagers));
  }
  CHECK(function.stats().replays == (writing ? 2 : 4));
}

TORCH_TEST("a parameter that is passed as an argument is still one, even in inference mode") {
  weights[0].unsafeGetTensorImpl()->set_requires_grad(true);
  // By this, matmul chooses its kernels.
  const Unary body = [](const Tensor& weight) { return weight + weight.t().requires_grad(); };
  const UnaryFunction function(body);
  for (int call = 0; call < 4; ++call) CHECK(identical(function(weights[0]), body(weights[0])));
  CHECK(function.stats().replays == 2);
}

TORCH_TEST("a raw write reaches the caller, though it changed no bit in the first launch") {
  // Stands for an in-place kernel such as a clamp, or a rotary embedding at position 0.
  const Unary body = [](const Tensor& x) {
    C10_CUDA_CHECK(cudaMemsetAsync(x.data_ptr(), 0, 16, c10::cuda::getCurrentCUDAStream()));
    return x + 1;
  };
  const UnaryFunction function(body);
  for (int call = 0; call < 2; ++call) function(at::zeros({8}, gpu()));
  const Tensor ours = at::ones({8}, gpu());
  const Tensor eagers = ours.clone();
  CHECK(identical(function(ours), body(eagers)));
  CHECK(identical(ours, eagers));
  CHECK(function.stats().replays == 1);
}

}  // namespace torch_test
