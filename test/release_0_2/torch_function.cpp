#include "expect.hpp"

#include <capgraph/torch.hpp>

#include <ATen/ATen.h>
#include <c10/core/InferenceMode.h>

#include <functional>
#include <tuple>
#include <type_traits>
#include <utility>

namespace {

using Step = std::function<at::Tensor(const at::Tensor&)>;
using Function = capgraph::TorchFunction<Step>;

static_assert(std::is_move_constructible_v<Function> && std::is_move_assignable_v<Function>);

at::Tensor twice(const at::Tensor& x) { return x * 2; }

bool throws(const std::function<void()>& action) {
  try {
    action();
  } catch (const capgraph::Error&) {
    return true;
  }
  return false;
}

void use_without_gpu() {
  capgraph::TorchOptions options;
  options.max_graphs = 0;
  EXPECT(throws([&] { const Function refused(twice, options); }));

  Function first(twice, {}, capgraph::Place::here());
  const Function second = std::move(first);
  EXPECT(second.stats().calls == 0);
  EXPECT(throws([&] { first.reset(); }));  // NOLINT(bugprone-use-after-move)
}

void use_calls(const at::Tensor& x) {
  int runs = 0;
  const capgraph::TorchFunction function([&](const at::Tensor& input, int factor) {
    ++runs;
    return std::make_tuple(input * factor, input + factor);
  });
  for (int call = 0; call < 20; ++call) {
    const at::Tensor input = x + call;
    const int factor = 2 + (call % 2);
    const auto [product, sum] = function(input, factor);
    EXPECT(at::equal(product, input * factor) && at::equal(sum, input + factor));
  }
  EXPECT(function.stats().calls == 20 && function.stats().replays > 0 && runs < 20);
}

void use_cache(const at::Tensor& x) {
  Function function(twice);
  function.prepare(x);
  function.freeze();
  EXPECT(at::equal(function(x), twice(x)) && function.stats().replays == 1);
  EXPECT(function.invalidate(x));
  EXPECT(!function.invalidate(x));
  for (int call = 0; call < 10; ++call) function(x);
  EXPECT(function.stats().cached_graphs == 0);

  function.thaw();
  for (int call = 0; call < 10; ++call) function(x);
  EXPECT(function.stats().cached_graphs == 1);
  function.reset();
  EXPECT(function.stats().cached_graphs == 0);
}

void use_options(const at::Tensor& x) {
  capgraph::TorchOptions options;
  options.copy_inputs = false;
  options.copy_outputs = false;
  options.warmup_calls = 2;
  options.max_backoff = 4;
  options.defer = false;
  Function in_place(twice, options);
  for (int call = 0; call < 10; ++call) in_place(x);
  const at::Tensor earlier = in_place(x);
  x.add_(1);
  in_place(x);
  EXPECT(at::equal(earlier, twice(x)));

  options = {};
  options.verify = true;
  int factor = 2;
  Function verified([&](const at::Tensor& input) { return input * factor; }, options);
  for (int call = 0; call < 10; ++call) verified(x);
  factor = 3;
  EXPECT(throws([&] { verified(x); }));
}

}  // namespace

int main() {
  use_without_gpu();
  if (!has_gpu()) return 0;

  const c10::InferenceMode inference;
  const at::Tensor x = at::arange(64, at::TensorOptions(at::kCUDA).dtype(at::kFloat));
  use_calls(x);
  use_cache(x);
  use_options(x);
  std::puts("passed with a GPU");
}
