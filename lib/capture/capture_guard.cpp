#include "capture/capture_guard.hpp"

#include "cuda/check.hpp"
#include "cuda/driver.hpp"

#include <capgraph/synchronize.hpp>

#include <atomic>
#include <chrono>
#include <thread>

namespace capgraph {
namespace detail {
namespace {

// Each side counts itself in before it looks at the other, so they can't both go ahead.
std::atomic<int> permits{0};
std::atomic<int> pauses{0};
thread_local int own_permits = 0;

template <class Condition>
void wait_until(Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  while (!condition() && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::microseconds(20));
  }
}

}  // namespace

bool CapturePermit::try_acquire() noexcept {
  if (held_) return true;
  ++permits;
  if (own_permits == 0 && pauses > 0) {
    --permits;
    return false;
  }
  ++own_permits;
  held_ = true;
  return true;
}

void CapturePermit::acquire() noexcept {
  if (!try_acquire()) wait_until([this] { return try_acquire(); });
}

void CapturePermit::release() noexcept {
  if (!held_) return;
  held_ = false;
  --own_permits;
  --permits;
}

CapturePause::CapturePause() noexcept {
  ++pauses;
  wait_until([] { return permits == own_permits; });
}

CapturePause::~CapturePause() { --pauses; }

}  // namespace detail

void device_synchronize(Place place) {
  detail::load_driver(place);
  const detail::CapturePause pause;
  detail::check(cudaDeviceSynchronize(), "cudaDeviceSynchronize", place);
}

}  // namespace capgraph
