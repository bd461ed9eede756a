#include "stand_in/stand_in.hpp"
#include "support/rig.hpp"

#include <algorithm>
#include <thread>

namespace {

using test::Cells;

/// Makes each kind of call that a region has, and checks each: its work was done once, or it threw
/// `Error` with no more than a start of it done.
class Tour {
 public:
  void run() {
    for (unsigned i = 0; i < 3; ++i) {
      visit(nullptr, {i, 2, 3}, [&](cudaStream_t s, unsigned v) { plain(s, v); });
    }
    for (unsigned i = 0; i < 3; ++i) {
      visit(nullptr, {i, 5}, [&](cudaStream_t s, unsigned v) { taped(s, v); });
    }
    for (unsigned i = 0; i < 2; ++i) {
      visit(nullptr, {i + 1, 8, 9},
            [&](cudaStream_t s, unsigned v) { v == 8 ? plain(s, v) : taped(s, v); });
    }
    for (unsigned i = 0; i < 7; ++i) {
      const capgraph::Key key = capgraph::key(i / 3);
      visit(&key, {i / 3, 7}, [&](cudaStream_t s, unsigned v) { plain(s, v); });
    }
    target_ = cudaStreamLegacy;
    for (unsigned i = 0; i < 2; ++i) {
      visit(nullptr, {i, 4}, [&](cudaStream_t s, unsigned v) { plain(s, v); });
    }
  }

  [[nodiscard]] capgraph::Stats stats() const { return region_.stats(); }

 private:
  static capgraph::Options small_cache() {
    capgraph::Options options;
    options.max_graphs = 2;
    return options;
  }

  void plain(cudaStream_t stream, unsigned value) const {
    test::mix(stream, cell_, value);
    if (const cudaError_t status = cudaGetLastError()) {
      throw capgraph::Error(status, "the launch failed.");
    }
  }

  void taped(cudaStream_t stream, unsigned value) const {
    capgraph::launch(stream, {1, 1}, test::mix_kernel, cell_, value);
  }

  void visit(const capgraph::Key* key, const std::vector<unsigned>& values,
             const std::function<void(cudaStream_t, unsigned)>& step) {
    cell_.write({1});
    std::vector<unsigned> starts = {1};
    for (const unsigned value : values) starts.push_back(test::fold(starts.back(), value));
    const auto body = [&](cudaStream_t stream) {
      for (const unsigned value : values) step(stream, value);
    };
    try {
      key != nullptr ? region_.run(target_, *key, body) : region_.run(target_, body);
      REQUIRE(cell_.read() == starts.back());
    } catch (const capgraph::Error&) {
      REQUIRE(std::count(starts.begin(), starts.end() - 1, cell_.read()) == 1);
    }
    REQUIRE(stand_in::open_captures() == 0);
    REQUIRE(cudaGetLastError() == cudaSuccess);
  }

  test::Stream stream_;
  cudaStream_t target_ = stream_;
  Cells cell_;
  capgraph::CapturedRegion region_{small_cache()};
};

/// Runs `action` with each of its CUDA calls failing in turn, and returns how many it makes.
long fail_each_call(cudaError_t code,
                    const std::function<void(const std::function<void()>& arm)>& action) {
  capgraph::reset_all();
  for (long n = 1;; ++n) {
    INFO("failing call " << n);
    action([&] { stand_in::fail_call(n, code); });
    const bool untouched = stand_in::fault_pending();
    stand_in::fail_call(0);
    REQUIRE(stand_in::live_graphs() == 0);
    REQUIRE(stand_in::live_executables() == 0);
    REQUIRE(stand_in::open_captures() == 0);
    if (untouched) return n - 1;
  }
}

}  // namespace

CUDA_TEST("whichever CUDA call fails, a region does its work once or throws, and leaks nothing") {
  capgraph::Stats last;
  const long calls =
      fail_each_call(GENERATE(cudaErrorUnknown, cudaErrorMemoryAllocation), [&](const auto& arm) {
        Tour tour;
        arm();
        tour.run();
        last = tour.stats();
      });
  CHECK(calls > 300);
  CHECK(last.updates > last.taped_runs);
  CHECK(last.patched_nodes > 0);
  CHECK(last.replays > 0);
  CHECK(last.evictions > 0);
}

CUDA_TEST("whichever CUDA call fails, capture and its owners throw and leak nothing") {
  const long calls = fail_each_call(cudaErrorUnknown, [&](const auto& arm) {
    cell.write({0});
    arm();
    const auto record = [&](unsigned value) {
      return capgraph::capture(
          stream, [&] { capgraph::launch(stream, {1, 1}, test::mix_kernel, cell, value); });
    };
    try {
      capgraph::GraphExec exec = record(1).instantiate();
      exec.update(record(2));
      exec.launch(stream);
      REQUIRE(cell.read() == 2);
    } catch (const capgraph::Error&) {
      REQUIRE(cell.read() == 0);
    }
  });
  CHECK(calls > 30);
}

// Here, so that its ten seconds aren't spent on a GPU.
CUDA_TEST("a call that a recording body waits for throws, rather than join that recording") {
  capgraph::CapturedRegion region(test::without_warm_up());
  std::string error;
  region.run(stream, capgraph::key(), [&] {
    test::mix(stream, cell, 1);
    std::thread([&] {
      error = test::error_of([&] { region.run(stream, [&] { test::mix(stream, cell, 2); }); });
    }).join();
  });
  CHECK_CONTAINS(error, "another thread has been recording");
  CHECK(cell.read() == 1);
}

CUDA_TEST("a region frees other regions' executables when instantiation runs out of memory") {
  capgraph::reset_all();
  capgraph::CapturedRegion other(test::without_warm_up());
  other.run(stream, [&] { chain(cell, 1); });
  const std::size_t room = GENERATE(1U, 0U);
  stand_in::limit_executables(room);
  const capgraph::Stats stats =
      compare(3, [&](unsigned* cells, unsigned call) { chain(cells, 2, call); });
  stand_in::limit_executables(SIZE_MAX);
  CHECK(other.stats().cached_graphs == 0);
  CHECK(stats.launches == 2 * room);
  CHECK(stats.failed_captures == 2 - (2 * room));
}
