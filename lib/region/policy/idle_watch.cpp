#include "region/policy/idle_watch.hpp"

#include "base/text.hpp"
#include "cuda/context.hpp"

namespace capgraph::detail {
namespace {

constexpr unsigned sample_period = 16;
constexpr unsigned samples_needed = 2;
constexpr std::chrono::microseconds long_recording{150};
// Recording a launch takes about one microsecond.
constexpr std::chrono::microseconds slow_node{3};

}  // namespace

IdleWatch::Sample::Sample(IdleWatch& watch, CUstream stream) {
  // Not the first recording, which also pays for loading kernels.
  if (watch.recordings_.fetch_add(1, std::memory_order_relaxed) % sample_period != 1) return;
  watch_ = &watch;
  const RelaxedScope relaxed;
  idle_ = driver().stream_query(stream) == CUDA_SUCCESS;
  start_ = std::chrono::steady_clock::now();
}

void IdleWatch::Sample::finish() {
  if (watch_ == nullptr) return;
  const auto spent = std::chrono::duration_cast<std::chrono::microseconds>(
      std::chrono::steady_clock::now() - start_);
  if (idle_ && spent >= long_recording) {
    watch_->microseconds_ = spent.count();
    ++watch_->long_idle_samples_;
  } else {
    watch_->long_idle_samples_ = 0;
  }
}

std::string IdleWatch::advice(const char* way_out) const {
  if (long_idle_samples_ < samples_needed) return {};
  return text(
      "the stream is idle for the {} us that each recording takes. {} Or split it (one region a "
      "layer), so that recording overlaps execution.",
      microseconds_.load(), way_out);
}

bool IdleWatch::becomes_worth_a_warning(std::size_t nodes) noexcept {
  return long_idle_samples_ >= samples_needed &&
         microseconds_ >= slow_node.count() * static_cast<long long>(nodes) && !warned_ &&
         !warned_.exchange(true);
}

}  // namespace capgraph::detail
