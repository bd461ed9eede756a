#include "capture/capture_guard.hpp"

#include "base/wait_until.hpp"
#include "cuda/check.hpp"
#include "cuda/driver.hpp"
#include "cuda/layer_link.hpp"

#include <capgraph/synchronize.hpp>

#include <atomic>

namespace capgraph {
namespace detail {
namespace {

// Each side counts itself in before it looks at the other, so they can't both go ahead.
std::atomic<int> captures{0};
std::atomic<int> device_waits{0};
thread_local int own_captures = 0;

}  // namespace

bool CaptureGuard::try_acquire() noexcept {
  if (held_) return true;
  ++captures;
  if (own_captures == 0 &&
      (device_waits > 0 || (layer() != nullptr && !layer()->enter_capture()))) {
    --captures;
    return false;
  }
  ++own_captures;
  held_ = true;
  return true;
}

void CaptureGuard::acquire() noexcept {
  if (!try_acquire()) wait_until([this] { return try_acquire(); });
}

void CaptureGuard::release() noexcept {
  if (!held_) return;
  held_ = false;
  if (--own_captures == 0 && layer() != nullptr) layer()->leave_capture();
  --captures;
}

DeviceSyncGuard::DeviceSyncGuard() noexcept {
  ++device_waits;
  wait_until([] { return captures == own_captures; });
}

DeviceSyncGuard::~DeviceSyncGuard() { --device_waits; }

}  // namespace detail

void device_synchronize(Place place) {
  detail::load_driver(place);
  const detail::DeviceSyncGuard guard;
  detail::check(cudaDeviceSynchronize(), "cudaDeviceSynchronize", place);
}

}  // namespace capgraph
