// usage: program [off | no-memory | limit MEGABYTES]. The first two say what the environment has
// done to the layer.

#include "expect.hpp"
#include "kernels.hpp"

#include <capgraph/capgraph.hpp>
#include <capgraph/deferred.hpp>
#include <capgraph/torch_options.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <type_traits>
#include <vector>

static_assert(CAPGRAPH_VERSION >= 200);

static_assert(!std::is_copy_constructible_v<capgraph::Deferred>);
static_assert(std::is_same_v<decltype(capgraph::Stats::deferred_calls), std::uint64_t>);
static_assert(std::is_same_v<decltype(capgraph::Stats::launches_seen), std::uint64_t>);
static_assert(std::is_same_v<decltype(capgraph::Stats::launches_in_graphs), std::uint64_t>);
static_assert(std::is_same_v<decltype(capgraph::Stats::cuts), std::vector<capgraph::Stats::Cut>>);

namespace {

void use_defaults() {
  const capgraph::Options options;
  EXPECT(options.defer && options.retry_recording && options.self_timing);

  const capgraph::TorchOptions torch;
  EXPECT(torch.copy_inputs && torch.copy_outputs && !torch.verify && torch.defer);
  EXPECT(torch.warmup_calls == 1 && torch.max_graphs == 64 && torch.max_backoff == 128);

  const capgraph::Stats stats;
  EXPECT(stats.deferred_calls + stats.launches_seen + stats.launches_in_graphs == 0);
  EXPECT(stats.cuts.empty());
  const capgraph::Stats::Cut cut{std::string("cause"), 2};
  EXPECT(cut.cause == "cause" && cut.count == 2);

  EXPECT(!capgraph::GraphView::borrow(nullptr, capgraph::Place::here()));
}

void use_empty_scopes(bool defers) {
  capgraph::Stats stats;
  for (int pass = 0; pass < 3; ++pass) {
    const capgraph::Deferred outer;
    const capgraph::Deferred inner(capgraph::Place::here());
    EXPECT(capgraph_defer_begin() == (defers ? 1 : 0));
    capgraph_defer_end();
    stats = outer.stats();
  }
  EXPECT(stats.calls >= 2 && stats.launches_seen == 0);
  EXPECT(defers ? stats.deferred_calls >= 2 : stats.deferred_calls == 0);
  EXPECT(capgraph::report().find("program.cpp") != std::string::npos);
}

/// Returns what the earlier calls did.
capgraph::Stats in_scope(const std::function<void()>& work) {
  const capgraph::Deferred scope;
  work();
  return scope.stats();
}

void use_scopes(cudaStream_t stream, int* sum, bool makes_graphs) {
  constexpr int passes = 50;
  constexpr int launches = 2000;
  for (int pass = 0; pass < passes; ++pass) {
    in_scope([&] {
      count_up(stream, sum, launches);
      EXPECT(take(sum) == launches);
    });
  }
  const capgraph::Stats stats = in_scope([] {});
  EXPECT((stats.launches_in_graphs > 0) == makes_graphs);
  EXPECT(stats.launches_in_graphs <= stats.launches_seen);
  EXPECT(stats.launches_seen <= std::uint64_t{passes} * launches);
  EXPECT(std::is_sorted(stats.cuts.begin(), stats.cuts.end(),
                        [](const auto& a, const auto& b) { return a.count > b.count; }));
}

/// Held launches start though the host makes no further CUDA call.
void spin_in_scope(cudaStream_t stream) {
  void* memory = nullptr;
  EXPECT(cudaMallocHost(&memory, sizeof(int)) == cudaSuccess);
  volatile int& seen = *static_cast<int*>(memory);
  seen = 0;
  in_scope([&] {
    count_up(stream, static_cast<int*>(memory), 5);
    const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds(60);
    while (seen != 5) EXPECT(std::chrono::steady_clock::now() < limit);
  });
  EXPECT(cudaFreeHost(memory) == cudaSuccess);
}

/// With the layer, a body without a key runs once, and may use the legacy stream and wait.
void use_deferred_regions(int* sum) {
  capgraph::CapturedRegion region;
  int runs = 0;
  const auto body = [&] {
    ++runs;
    count_up(nullptr, sum, 10);
    EXPECT(take(sum) == 10);
  };
  for (int call = 0; call < 10; ++call) {
    region.run(nullptr, body);
    CAPTURED(nullptr) { body(); };
  }
  EXPECT(runs == 20);
  EXPECT(region.stats().deferred_calls > 0 && region.stats().failed_captures == 0);
}

void expect_recording(cudaStream_t stream, int* sum, const capgraph::Options& options) {
  capgraph::CapturedRegion region(options);
  for (int call = 0; call < 10; ++call) region.run(stream, [&] { count_up(stream, sum, 10); });
  EXPECT(take(sum) == 100);
  EXPECT(region.stats().deferred_calls == 0 && region.stats().captures > 0);
}

void use_options(cudaStream_t stream, int* sum) {
  capgraph::Options options;
  options.defer = false;
  options.self_timing = false;
  expect_recording(stream, sum, options);

  options.retry_recording = false;
  capgraph::CapturedRegion region(options);
  int runs = 0;
  for (int call = 0; call < 40; ++call) {
    region.run(stream, [&] {
      ++runs;
      count_up(stream, sum, 1);
      cudaStreamSynchronize(stream);
    });
  }
  EXPECT(take(sum) == 40 && runs <= 41);
}

void use_borrowed_graph() {
  cudaGraph_t handle = nullptr;
  EXPECT(cudaGraphCreate(&handle, 0) == cudaSuccess);
  {
    capgraph::GraphView view = capgraph::GraphView::borrow(handle);
    view.add(capgraph::EmptyParams{});
    EXPECT(view.get() == handle);
  }
  std::size_t nodes = 0;
  EXPECT(cudaGraphGetNodes(handle, nullptr, &nodes) == cudaSuccess && nodes == 1);
  EXPECT(cudaGraphDestroy(handle) == cudaSuccess);
}

void use_device_text_in_keys(const int* sum) {
  const char* const text = reinterpret_cast<const char*>(sum);
  const capgraph::Key first = capgraph::key(text);
  EXPECT(first == capgraph::key(text) && !(first == capgraph::key(text + 1)));
}

}  // namespace

int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "";
  if (mode == "limit" && argc > 2) {
    EXPECT(capgraph::set_memory_limit(0) == std::stoull(argv[2]) * 1'000'000);
    return 0;
  }
  use_defaults();
  use_empty_scopes(mode != "off");
  if (!has_gpu()) return 0;

  cudaStream_t stream = nullptr;
  EXPECT(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
  int* const sum = new_sum();
  use_scopes(stream, sum, mode.empty());
  spin_in_scope(stream);
  if (mode.empty()) {
    use_deferred_regions(sum);
    use_options(stream, sum);
    use_borrowed_graph();
    use_device_text_in_keys(sum);
  } else if (mode == "off" && std::getenv("CAPGRAPH_DEFER") != nullptr) {
    expect_recording(stream, sum, {});
  }
  std::puts("passed with a GPU");
}
