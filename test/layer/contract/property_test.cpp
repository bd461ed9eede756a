// Seeded random sequences of everything that a body may do, run eagerly and deferred.

#include "layer/support/layer_rig.hpp"

#include <catch2/generators/catch_generators_range.hpp>

#include <array>
#include <random>
#include <thread>

namespace {

/// Does what a seed says to one cell, on streams of every kind, each ordered after the last. It
/// notes every value and status that the host sees.
class Program {
 public:
  /// Odd seeds make a slow host, whose segments go to the sender.
  explicit Program(unsigned seed) : random_(seed), slow_(seed % 2 == 1) {}

  void run_body() {
    for (unsigned steps = 1 + below(12); steps > 0; --steps) {
      below(2) == 0 ? launch_some() : do_other_call();
    }
  }

  std::vector<unsigned> finish() {
    seen_.push_back(cells_.read());
    return seen_;
  }

 private:
  unsigned below(unsigned limit) { return static_cast<unsigned>(random_() % limit); }

  void launch_some() {
    for (unsigned count = 1 + below(below(4) == 0 ? 70 : 5); count > 0; --count) {
      if (slow_) test::do_host_work();
      const unsigned kind = below(8);
      if (kind < 4) test::mix(on_, cells_, below(3), 1 + below(2), 1 + (31 * below(2)));
      if (kind == 4 || kind == 5) test::product(on_, cells_, below(100), 3);
      if (kind == 3) {
        MUST(cudaMemsetAsync(cells_ + 1, static_cast<int>(below(256)), 1 + below(4), on_));
      }
      if (kind == 6) capgraph::launch(on_, {1, 1}, test::absorb_kernel, cells_, cells_ + 1);
      if (kind == 7 && test::has_clusters()) {
        capgraph::launch(on_, capgraph::LaunchConfig(4, 1).cluster(2 << below(2)), test::mix_kernel,
                         cells_, 1);
      }
      MUST(cudaGetLastError());
    }
  }

  void do_other_call() {
    unsigned value = below(1000);
    switch (below(14)) {
      case 0: return seen_.push_back(test::read_on(on_, cells_));
      case 1: return MUST(cudaDeviceSynchronize());
      case 2: return MUST(cudaMemsetAsync(cells_ + 1, static_cast<int>(value), 4, on_));
      case 3: return MUST(cudaMemcpyAsync(cells_ + 1, &value, 4, cudaMemcpyHostToDevice, on_));
      case 4: return MUST(cudaMemcpyAsync(cells_ + 1, cells_, 4, cudaMemcpyDeviceToDevice, on_));
      case 5:
        test::mix(on_, cells_, 1, value % 2, 2000);
        return seen_.push_back(cudaGetLastError());
      case 6: return use_scratch();
      case 7: return launch_with_limit(value % 2 == 0 ? 100 : 50'000);
      case 8: return on_other_thread();
      case 9: return replace_stream();
      case 10: return capture_some();
      default: return change_stream();
    }
  }

  void use_scratch() {
    void* scratch = nullptr;
    MUST(cudaMalloc(&scratch, 4));
    MUST(cudaMemsetAsync(scratch, 2, 4, on_));
    test::absorb(on_, cells_, static_cast<unsigned*>(scratch));
    MUST(cudaFree(scratch));
  }

  void launch_with_limit(int bytes) {
    const auto* const kernel = reinterpret_cast<const void*>(test::product_kernel);
    MUST(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
    unsigned* cell = cells_;
    std::array<void*, 3> arguments = {static_cast<void*>(&cell), &bytes, &bytes};
    for (int i = 0; i < 3; ++i) {
      cudaLaunchKernel(kernel, 1, 1, arguments.data(), below(2) * 50'000, on_);
      seen_.push_back(cudaGetLastError());
    }
  }

  void on_other_thread() {
    // The legacy stream comes after this thread's own stream, and before it.
    cudaStream_t own = on_;
    if (on_ == cudaStreamPerThread) on_ = cudaStreamLegacy;
    std::thread([&] {
      MUST(cudaSetDevice(0));
      if (below(2) == 0) return seen_.push_back(test::read_on(on_, cells_));
      const capgraph::Deferred scope;
      launch_some();
    }).join();
    on_ = own;
  }

  void capture_some() {
    if (on_ == cudaStreamLegacy) return;
    capgraph::capture(on_, [&] { launch_some(); }).instantiate().launch(on_);
  }

  void replace_stream() {
    test::Stream fresh;
    test::order(on_, fresh, event_);
    on_ = plain_ = fresh;
  }

  void change_stream() {
    const std::array<cudaStream_t, 4> all = {plain_, blocking_, cudaStreamLegacy,
                                             cudaStreamPerThread};
    cudaStream_t next = all.at(below(4));
    const bool implicit =
        on_ != plain_ && next != plain_ && (on_ == cudaStreamLegacy || next == cudaStreamLegacy);
    if (!implicit) test::order(on_, next, event_);
    on_ = next;
    // Only work on the legacy stream orders the streams before and after it.
    if (on_ == cudaStreamLegacy) test::mix(on_, cells_, 1);
  }

  std::mt19937 random_;
  bool slow_;
  test::Cells cells_{2};
  test::Stream plain_;
  test::Stream blocking_{cudaStreamDefault};
  test::Event event_;
  cudaStream_t on_ = plain_;
  std::vector<unsigned> seen_;
};

void compare_random_programs(unsigned seed, cudaStream_t stream) {
  INFO("seed " << seed);
  Program eager(seed);
  for (int call = 0; call < 40; ++call) eager.run_body();
  const std::vector<unsigned> expected = eager.finish();

  Program deferred(seed);
  capgraph::CapturedRegion region;
  for (int call = 0; call < 40; ++call) {
    region.run(stream, [&] { deferred.run_body(); });
    if (call == 30 && seed % 4 == 0) capgraph::reset_all();
  }
  CHECK(deferred.finish() == expected);
  CHECK(region.stats().deferred_calls == 40);
  CHECK(region.stats().launches > 0);
  MUST(cudaFuncSetAttribute(reinterpret_cast<const void*>(test::product_kernel),
                            cudaFuncAttributeMaxDynamicSharedMemorySize, 48 * 1024));
}

}  // namespace

LAYER_TEST("random sequences of launches and other calls give eager's values and errors",
           "[no-sanitizer]") {
  compare_random_programs(GENERATE(range(0U, 25U)), stream);
}

LAYER_TEST("random sequences with a restless progress thread", "[.]") {
  compare_random_programs(GENERATE(range(100U, 125U)), stream);
}

LAYER_TEST("random sequences give eager's values while the progress thread sends too",
           "[no-sanitizer]") {
  test::pass_in_child("random sequences with a restless progress thread", "CAPGRAPH_HOLD_US=200");
}
