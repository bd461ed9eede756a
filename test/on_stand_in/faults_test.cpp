#include "region/stream_lock.hpp"
#include "stand_in/stand_in.hpp"
#include "support/driver_patch.hpp"
#include "support/rig.hpp"

#include <atomic>
#include <thread>

namespace {

using test::Cells;

/// Makes each kind of call that a region has, and checks that its work was done once. A region must
/// survive every fault but one: that of the body's own launch outside capture, which would reach
/// the caller without a region too.
class Tour {
 public:
  explicit Tour(bool verifies) : region_(small_cache(verifies)) {}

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
    for (const unsigned blocks : {2U, 3U, 2U}) {
      visit(nullptr, {blocks, 5 - blocks, 4, 4},
            [&](cudaStream_t s, unsigned v) { counted(s, v); });
      visit(nullptr, {blocks, 4, 4}, [&](cudaStream_t s, unsigned v) {
        capgraph::launch(s, {v, 1}, test::count_kernel, cell_);
      });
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
  static capgraph::Options small_cache(bool verifies) {
    capgraph::Options options;
    options.max_graphs = 2;
    options.verify = verifies;
    return options;
  }

  void plain(cudaStream_t stream, unsigned value) const {
    test::mix(stream, cell_, value);
    check_launch();
  }

  void counted(cudaStream_t stream, unsigned blocks) const {
    test::count(stream, cell_, blocks);
    check_launch();
  }

  static void check_launch() {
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
    std::optional<std::size_t> failed_eagerly;
    const auto body = [&](cudaStream_t stream) {
      for (std::size_t i = 0; i < values.size(); ++i) {
        try {
          step(stream, values[i]);
        } catch (const capgraph::Error&) {
          if (stand_in::open_captures() == 0) failed_eagerly = i;
          throw;
        }
      }
    };
    try {
      key != nullptr ? region_.run(target_, *key, body) : region_.run(target_, body);
      REQUIRE(cell_.read() == starts.back());
      REQUIRE_FALSE(failed_eagerly);
    } catch (const capgraph::Error& error) {
      INFO(error.what());
      REQUIRE(failed_eagerly);
      REQUIRE(cell_.read() == starts.at(failed_eagerly.value_or(0)));
    }
    REQUIRE(stand_in::open_captures() == 0);
    REQUIRE(cudaGetLastError() == cudaSuccess);
  }

  test::Stream stream_;
  cudaStream_t target_ = stream_;
  Cells cell_;
  capgraph::CapturedRegion region_;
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

class ShortPatience {
 public:
  static constexpr std::chrono::milliseconds patience{20};
  ShortPatience() = default;
  ShortPatience(const ShortPatience&) = delete;
  ShortPatience& operator=(const ShortPatience&) = delete;
  ~ShortPatience() { StreamLock::longest_recording = usual_; }

 private:
  using StreamLock = capgraph::detail::StreamLock;
  std::chrono::milliseconds usual_ = std::exchange(StreamLock::longest_recording, patience);
};

}  // namespace

CUDA_TEST(
    "whichever CUDA call fails, a region fails only where eager code would, and leaks nothing") {
  const bool verifies = GENERATE(false, true);
  capgraph::Stats last;
  const long calls =
      fail_each_call(GENERATE(cudaErrorUnknown, cudaErrorMemoryAllocation), [&](const auto& arm) {
        Tour tour(verifies);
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

CUDA_TEST("a call that a recording body waits for throws, rather than join that recording") {
  const ShortPatience short_patience;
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

CUDA_TEST("a call waits for another thread's launch on its stream, however slow that is") {
  const ShortPatience short_patience;
  capgraph::CapturedRegion region(test::without_warm_up());
  const auto call = [&] {
    region.run(stream, capgraph::key(), [&] { test::mix(stream, cell, 1); });
  };
  const bool replays = GENERATE(false, true);
  if (replays) call();

  std::thread second;
  std::string error;
  std::atomic<bool> started{false};
  PATCH_DRIVER(launch, exec_launch, [&](auto... arguments) {
    if (!started.exchange(true)) {
      second = std::thread([&] { error = test::error_of(call); });
      std::this_thread::sleep_for(10 * ShortPatience::patience);
    }
    return launch.real(arguments...);
  });
  call();
  second.join();
  CHECK(error == "(nothing was thrown)");
  CHECK(cell.read() == (replays ? test::folded({1, 1, 1}) : test::folded({1, 1})));
  CHECK(region.stats().replays == (replays ? 2 : 1));
}

CUDA_TEST("a prepared graph outlasts a launch that fails", "[no-verify]") {
  capgraph::CapturedRegion region;
  const auto body = [&] { test::mix(stream, cell, 1); };
  region.prepare(stream, capgraph::key(), body);
  region.freeze();
  {
    PATCH_DRIVER(launch, exec_launch, [](auto...) { return CUDA_ERROR_OUT_OF_MEMORY; });
    region.run(stream, capgraph::key(), body);
  }
  region.run(stream, capgraph::key(), body);
  CHECK(cell.read() == test::folded({1, 1}));
  CHECK(region.stats().replays == 1);
  CHECK_CONTAINS(region.stats().last_reason, "cudaGraphLaunch");
  CHECK(log.lines().empty());
}

CUDA_TEST("a prepared graph outlasts a body that throws while it is verified") {
  capgraph::CapturedRegion region(test::verifying());
  bool throws = false;
  const auto body = [&] {
    test::mix(stream, cell, 1);
    if (throws) throw std::logic_error("mine");
  };
  region.prepare(stream, capgraph::key(), body);
  region.freeze();
  throws = true;
  CHECK_THROWS_AS(region.run(stream, capgraph::key(), body), std::logic_error);
  throws = false;
  region.run(stream, capgraph::key(), body);
  CHECK(region.stats().replays == 1);
}
