// Seeded loops of launches, transfers and waits, with a rare disturbance, against a model of
// memory.

#include "layer/support/trip_rig.hpp"

#include <array>
#include <cstring>
#include <random>
#include <thread>

using test::Count;

namespace {

class Loop {
 public:
  Loop(unsigned seed, cudaStream_t on, bool is_non_blocking)
      : random_(seed), on_(on), is_non_blocking_(is_non_blocking) {}

  /// Passes repeat, so that the layer forms habits.
  void run() {
    std::vector<std::mt19937::result_type> pass(2 + below(8));
    for (auto& step : pass) step = random_();
    for (int i = 0; i < 60; ++i) {
      for (const auto step : pass) {
        do_step(step);
        if (below(60) == 0) disturb();
      }
    }
    CHECK(cells_.read_all() == model_);
  }

 private:
  static constexpr std::size_t count = 2000;

  unsigned below(unsigned limit) { return static_cast<unsigned>(random_() % limit); }

  void do_step(std::mt19937::result_type step) {
    const std::size_t at = step / 16 % 4;
    const std::size_t words = std::array<std::size_t, 4>{1, 1, 20, 1500}.at(step / 64 % 4);
    const bool blocks = step / 256 % 2 == 0 && !is_non_blocking_;
    switch (step % 10) {
      case 0:
      case 1: return launch(on_, at, 1 + (step / 512 % 20));
      case 2: return launch(on_, at, 1);
      case 3:
      case 4: return read(at, words, blocks);
      case 5: return upload(at, words, blocks);
      case 6: return clear(at, blocks);
      case 7: return MUST(cudaEventRecord(event_, on_));
      default: return wait();
    }
  }

  void launch(cudaStream_t on, std::size_t at, std::size_t launches) {
    for (std::size_t i = 0; i < launches; ++i) {
      test::absorb(on, cells_ + at, cells_ + ((at + 1) % 4));
      model_[at] = test::fold(model_[at], model_[(at + 1) % 4]);
    }
  }

  void copy(void* to, const void* from, std::size_t words, cudaMemcpyKind kind, bool blocks) {
    MUST(blocks ? cudaMemcpy(to, from, 4 * words, kind)
                : cudaMemcpyAsync(to, from, 4 * words, kind, on_));
  }

  void read(std::size_t at, std::size_t words, bool blocks) {
    copy(host_.data(), cells_ + at, words, cudaMemcpyDeviceToHost, blocks);
    if (!blocks) MUST(cudaStreamSynchronize(on_));
    REQUIRE(std::memcmp(host_.data(), &model_[at], 4 * words) == 0);
  }

  void upload(std::size_t at, std::size_t words, bool blocks) {
    for (std::size_t i = 0; i < words; ++i) host_[i] = model_[at + i] = below(1000);
    copy(cells_ + at, host_.data(), words, cudaMemcpyHostToDevice, blocks);
    host_[0] = 0;
  }

  void clear(std::size_t at, bool blocks) {
    MUST(blocks ? cudaMemset(cells_ + at, 3, 2) : cudaMemsetAsync(cells_ + at, 3, 2, on_));
    std::memset(&model_[at], 3, 2);
  }

  void wait() { MUST(below(2) == 0 ? cudaDeviceSynchronize() : cudaStreamSynchronize(on_)); }

  /// Each of these relies on the wait before it.
  void disturb() {
    wait();
    const auto on_other_stream = [&] {
      launch(other_, below(4), 2);
      MUST(cudaStreamSynchronize(other_));
    };
    switch (below(6)) {
      case 0: return on_other_stream();
      case 1: return std::thread(on_other_stream).join();
      case 2: CHECK(cudaStreamQuery(on_) == cudaSuccess); return;
      case 3: CHECK(cudaEventQuery(event_) == cudaSuccess); return;
      case 4: return void(test::Cells(1));
      default: test::launch_chain(on_, spare_, 1 + below(40)); return on_other_stream();
    }
  }

  std::mt19937 random_;
  cudaStream_t on_;
  bool is_non_blocking_;
  test::Cells cells_{count};
  test::Cells spare_;
  test::Stream other_;
  test::Event event_;
  std::vector<unsigned> model_ = std::vector<unsigned>(count);
  std::vector<unsigned> host_ = std::vector<unsigned>(count);
};

}  // namespace

TRIP_TEST("random loops with transfers and waits", "[random-trips]") {
  const test::Stream blocking(cudaStreamDefault);
  for (unsigned seed = 0; seed < 60; ++seed) {
    INFO("seed " << seed);
    capgraph::reset_all();  // A loop that overlaps its streams would keep transfers from joining.
    cudaStream_t on = std::array<cudaStream_t, 3>{nullptr, blocking, stream}.at(seed % 3);
    Loop(seed, on, on == stream).run();
  }
  CHECK(counted.take(Count::joined_transfers) > 1000);
  CHECK(counted.take(Count::polled_waits) > 500);
  CHECK((counted.take(Count::skipped_waits) > 200) == test::skips_waits());
}

LAYER_TEST("random loops with transfers and waits give eager's values", "[no-sanitizer]") {
  const bool skip_waits = GENERATE(false, true);
  test::pass_trip_tests("[random-trips]", skip_waits);
  test::pass_trip_tests("[random-trips]", skip_waits, "CAPGRAPH_HOLD_US=100");
}
