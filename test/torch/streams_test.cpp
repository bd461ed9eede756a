// Callables that have streams of their own in mind.

#include "torch_rig.hpp"

namespace torch_test {

using c10::cuda::CUDAStream;
using c10::cuda::CUDAStreamGuard;

TORCH_TEST("a callable that selects the caller's own stream does its work once") {
  const CUDAStream worker = c10::cuda::getStreamFromPool();
  const Tensor position = at::zeros({1}, gpu(at::kLong));
  wait_for_device();
  const CUDAStreamGuard outer(worker);
  const UnaryFunction function([&](const Tensor& x) {
    const CUDAStreamGuard inner(worker);  // As a model class that owns a stream does.
    position.add_(1);
    return x + 1;
  });
  for (int call = 0; call < 12; ++call) function(noise({4}));
  INFO(function.stats().last_reason);
  CHECK(position.item().toLong() == 12);
  CHECK(function.stats().replays == 0);
  CHECK_SAYS(function.stats().last_reason, "changes the current stream");
}

TORCH_TEST("a stream that is passed as an argument gets its work") {
  const CUDAStreamGuard current(c10::cuda::getStreamFromPool());
  const auto body = [](const Tensor& x, cudaStream_t stream) {
    Tensor y = x + 1;
    C10_CUDA_CHECK(cudaMemsetAsync(y.data_ptr(), 0, 16, stream));
    return y;
  };
  const capgraph::TorchFunction function(body);
  cudaStream_t stream = current.current_stream().stream();
  for (int call = 0; call < 4; ++call) {
    const Tensor x = noise({8});
    CHECK(identical(function(x, stream), body(x, stream)));
  }
  check_stayed_eager(function.stats(), "an argument is a stream");
}

TORCH_TEST("record_stream inside the callable protects a prefetched input") {
  const CUDAStream copier = c10::cuda::getStreamFromPool();
  const CUDAStreamGuard compute(c10::cuda::getStreamFromPool());
  const UnaryFunction function([](const Tensor& x) {
    x.record_stream(c10::cuda::getCurrentCUDAStream());
    return x * 2;
  });
  const auto prefetch = [&](int value) {
    const CUDAStreamGuard copying(copier);
    Tensor x = at::full({1024}, value, gpu());
    copier.synchronize();
    return x;
  };
  for (int call = 0; call < 3; ++call) {
    const Tensor x = prefetch(0);
    function(x);
    wait_for_device();
  }
  long_delay();  // Only so that its memory is cached.
  wait_for_device();
  Tensors outputs;
  long_delay();
  for (int batch = 1; batch <= 4; ++batch) outputs.push_back(function(prefetch(batch)));
  INFO("replays: " << function.stats().replays);
  for (int batch = 1; batch <= 4; ++batch) {
    CHECK(outputs[static_cast<std::size_t>(batch - 1)][0].item().toInt() == 2 * batch);
  }
  check_stayed_eager(function.stats(), "record_stream");
}

TORCH_TEST("two streams write their own rows of one argument") {
  const auto body = [](const Tensor& cache, const Tensor& slot, const Tensor& row, bool slow) {
    if (slow) long_delay();
    cache.index_copy_(0, slot, row);
  };
  const capgraph::TorchFunction first(body);
  const capgraph::TorchFunction second(body);
  const Tensor cache = at::zeros({2, width}, gpu());
  const Tensor slots = at::arange(2, gpu(at::kLong)).view({2, 1});
  const Tensor row = at::ones({1, width}, gpu());
  const std::array streams = {c10::cuda::getStreamFromPool(), c10::cuda::getStreamFromPool()};
  for (int round = 0; round < 4; ++round) {
    cache.zero_();
    wait_for_device();
    {
      const CUDAStreamGuard current(streams[0]);
      first(cache, slots[0], row, true);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    {
      const CUDAStreamGuard current(streams[1]);
      second(cache, slots[1], row, false);
    }
    wait_for_device();
    INFO("round " << round);
    CHECK(cache.eq(1).all().item().toBool());
  }
  CHECK(first.stats().replays + second.stats().replays == 4);
}

TORCH_TEST("a replay on a stream of high priority overtakes other work, as an eager call does") {
  UnaryFunction function([](const Tensor& x) { return x + 1; });
  const Tensor x = noise({8});
  function.prepare(x);  // On a stream of the default priority.
  function.freeze();
  const Tensor large = at::full({std::int64_t{1} << 26U}, 3.5, gpu(at::kDouble));
  Tensor sink = at::empty_like(large);
  const CUDAStream background = c10::cuda::getStreamFromPool();
  const CUDAStream urgent = c10::cuda::getStreamFromPool(/*isHighPriority=*/true);
  const auto overtakes = [&](const Unary& call) {
    sink.zero_();
    wait_for_device();
    {
      const CUDAStreamGuard current(background);
      at::special_zeta_out(sink, large, large);  // One slow kernel, of far more blocks than fit.
    }
    const CUDAStreamGuard current(urgent);
    const Tensor result = call(x);
    const bool overtook = sink[sink.numel() * 3 / 4].item().toDouble() == 0;
    CHECK(identical(result, x + 1));
    return overtook;
  };
  const Unary eager = [](const Tensor& y) { return y + 1; };
  const Unary replay = [&](const Tensor& y) { return function(y); };
  overtakes(replay);  // The first of each loads kernels and allocates, which waits.
  overtakes(eager);
  REQUIRE(overtakes(eager));
  CHECK(overtakes(replay));
  CHECK(function.stats().replays == 2);
}

TORCH_TEST("a function works on its tensors' device, whichever is current") {
  const bool prepares = GENERATE(false, true);
  for (c10::DeviceIndex home = 0; home < c10::cuda::device_count(); ++home) {
    const auto other = static_cast<c10::DeviceIndex>((home + 1) % c10::cuda::device_count());
    const c10::cuda::CUDAGuard current(other);
    UnaryFunction function([](const Tensor& x) { return x * 2; });
    const auto input = [&] { return at::randn({8}, gpu().device(at::kCUDA, home)); };
    if (prepares) function.prepare(input());
    for (int call = 0; call < 6; ++call) {
      const Tensor x = input();
      CHECK(identical(function(x), x * 2));
      CHECK(c10::cuda::current_device() == other);
    }
    CHECK(function.stats().replays >= (prepares ? 6 : 3));
  }
}

}  // namespace torch_test
