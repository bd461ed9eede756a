#pragma once

#include "libtorch/transformer.hpp"

#include <capgraph/capgraph.hpp>
#include <capgraph/torch.hpp>

#include <ATen/cuda/CUDAEvent.h>
#include <dlfcn.h>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <atomic>
#include <functional>
#include <mutex>
#include <thread>

/// A test that needs a GPU. It runs in inference mode, and has a `TorchRig`'s members.
#define TORCH_TEST(...) TEST_CASE_METHOD(torch_test::TorchRig, __VA_ARGS__)

#define CHECK_SAYS(text, part)                         \
  do {                                                 \
    const std::string whole_text = (text);             \
    INFO(whole_text);                                  \
    CHECK(whole_text.find(part) != std::string::npos); \
  } while (false)

namespace torch_test {

using at::Tensor;
using Tensors = std::vector<Tensor>;
using Unary = std::function<Tensor(const Tensor&)>;
using UnaryFunction = capgraph::TorchFunction<Unary>;
using Listwise = std::function<Tensors(const Tensors&)>;

inline bool has_layer() { return dlsym(RTLD_DEFAULT, "capgraph_layer_interface") != nullptr; }

inline at::TensorOptions gpu(at::ScalarType type = at::kFloat) {
  return at::TensorOptions(at::kCUDA).dtype(type);
}

inline Tensor noise(at::IntArrayRef sizes) { return at::randn(sizes, gpu()); }

inline at::Generator seeded_generator(std::uint64_t seed) {
  at::Generator generator = at::cuda::detail::createCUDAGenerator();
  generator.set_current_seed(seed);
  return generator;
}

/// Equal in type, sizes, strides and every bit.
inline bool identical(const Tensor& a, const Tensor& b) {
  if (!a.defined() || !b.defined()) return a.defined() == b.defined();
  const auto bytes = [](const Tensor& tensor) {
    return at::empty({tensor.numel()}, tensor.options()).copy_(tensor.flatten()).view(at::kByte);
  };
  return a.dtype() == b.dtype() && a.sizes() == b.sizes() && a.strides() == b.strides() &&
         bytes(a).equal(bytes(b));
}

inline bool identical(const Tensors& a, const Tensors& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](const Tensor& x, const Tensor& y) { return identical(x, y); });
}

inline std::uint64_t unrecorded_calls(const capgraph::Stats& stats) {
  return stats.eager_runs + stats.deferred_calls;
}

inline std::string message_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::exception& error) {
    return error.what();
  }
  return "nothing was thrown";
}

/// Keeps the current stream busy for some milliseconds.
inline void delay_stream() {
  const Tensor square = at::ones({4096, 4096}, gpu());
  for (int i = 0; i < 4; ++i) at::mm(square, square);
}

/// For some tens of milliseconds.
inline void long_delay() {
  for (int i = 0; i < 5; ++i) delay_stream();
}

inline void wait_for_device() { C10_CUDA_CHECK(cudaDeviceSynchronize()); }

inline std::int64_t reserved_bytes() {
  return c10::cuda::CUDACachingAllocator::getDeviceStats(0).reserved_bytes[0].current;
}

inline std::int64_t reserved_after_emptying() {
  wait_for_device();
  c10::cuda::CUDACachingAllocator::emptyCache();
  return reserved_bytes();
}

class Autocast {
 public:
  explicit Autocast(at::ScalarType type) {
    at::autocast::set_autocast_enabled(at::kCUDA, true);
    at::autocast::set_autocast_dtype(at::kCUDA, type);
  }
  Autocast(const Autocast&) = delete;
  Autocast& operator=(const Autocast&) = delete;
  ~Autocast() {
    at::autocast::clear_cache();
    at::autocast::set_autocast_dtype(at::kCUDA, at::kHalf);
    at::autocast::set_autocast_enabled(at::kCUDA, false);
  }
};

/// Runs each job on a thread and a stream of its own, in inference mode.
/// @throws if any of them did.
inline void run_on_threads(const std::vector<std::function<void()>>& jobs) {
  c10::cuda::getCurrentCUDAStream().synchronize();
  std::mutex mutex;
  std::string thrown;
  std::vector<std::thread> threads;
  threads.reserve(jobs.size());
  for (const auto& job : jobs) {
    threads.emplace_back([&] {
      try {
        const c10::InferenceMode inference;
        const c10::cuda::CUDAStreamGuard own(c10::cuda::getStreamFromPool());
        job();
        own.current_stream().synchronize();
      } catch (const std::exception& error) {
        const std::lock_guard lock(mutex);
        thrown += error.what();
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  if (!thrown.empty()) throw std::runtime_error(thrown);
}

struct NeedsGpu {
  NeedsGpu() {
    int devices = 0;
    if (cudaGetDeviceCount(&devices) != cudaSuccess) SKIP("no GPU");
    at::manual_seed(1);
  }
};

/// A test must leave no error pending, and the default generator able to draw.
class TorchRig : NeedsGpu {
 public:
  TorchRig()
      : old_sink_(capgraph::set_log_sink([this](capgraph::LogLevel, std::string_view line) {
          const std::lock_guard lock(mutex_);
          warnings.emplace_back(line);
        })) {}
  TorchRig(const TorchRig&) = delete;
  TorchRig& operator=(const TorchRig&) = delete;
  ~TorchRig() {
    capgraph::set_log_sink(old_sink_);
    CHECK(cudaGetLastError() == cudaSuccess);
    CHECK(cudaDeviceSynchronize() == cudaSuccess);
    CHECK_NOTHROW(noise({1}));
  }

  /// A few layers on rows of `width` numbers.
  [[nodiscard]] Tensor mlp(const Tensor& input) const {
    Tensor x = input;
    for (const Tensor& weight : weights) {
      x = x + at::gelu(at::linear(at::layer_norm(x, {width}), weight));
    }
    return x;
  }

  /// Calls `function` and `eager` with new inputs, and compares the results.
  void compare(const UnaryFunction& function, const Unary& eager, int calls = 12) const {
    for (int call = 0; call < calls; ++call) {
      const Tensor x = noise({4, width});
      INFO("call " << call << ": " << function.stats().last_reason);
      REQUIRE(identical(function(x), eager(x)));
    }
  }

  /// The function has replayed nothing, and has warned once.
  void check_stayed_eager(const capgraph::Stats& stats, const std::string& reason) const {
    CHECK(stats.replays == 0);
    CHECK(stats.cached_graphs == 0);
    CHECK((has_layer() ? stats.eager_runs : stats.deferred_calls) == 0);
    CHECK_SAYS(stats.last_reason, reason);
    REQUIRE(warnings.size() == 1);
    CHECK_SAYS(warnings[0], reason);
  }

  static constexpr std::int64_t width = 64;
  std::optional<c10::InferenceMode> inference{std::in_place};
  Tensors weights = make_weights();
  Unary model = [this](const Tensor& x) { return mlp(x); };
  std::vector<std::string> warnings;

 private:
  /// Ordinary tensors, which can be used outside inference mode too.
  static Tensors make_weights() {
    const c10::InferenceMode ordinary(false);
    return {noise({width, width}) / 8, noise({width, width}) / 8, noise({width, width}) / 8};
  }

  std::mutex mutex_;
  capgraph::LogSink old_sink_;
};

}  // namespace torch_test
