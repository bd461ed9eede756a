#include "capture/capture_guard.hpp"

#include "common/wait_until.hpp"
#include "cuda/check.hpp"
#include "cuda/driver.hpp"
#include "cuda/layer_link.hpp"

#include <capgraph/synchronize.hpp>

namespace capgraph {
namespace detail {
namespace {

// The layer has a gate of its own, for the waits that only it sees.
CaptureGate gate;
thread_local int own_captures = 0;

bool enter_both_gates() noexcept {
  if (!gate.enter_capture()) return false;
  if (layer() == nullptr || layer()->enter_capture()) return true;
  gate.leave_capture();
  return false;
}

}  // namespace

bool CaptureGuard::try_acquire() noexcept {
  if (held_) return true;
  if (own_captures == 0 && !enter_both_gates()) return false;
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
  if (--own_captures > 0) return;
  if (layer() != nullptr) layer()->leave_capture();
  gate.leave_capture();
}

DeviceSyncGuard::DeviceSyncGuard() noexcept : DeviceWait(gate, own_captures > 0) {}

}  // namespace detail

void device_synchronize(Place place) {
  detail::load_driver(place);
  const detail::DeviceSyncGuard guard;
  detail::check(cudaDeviceSynchronize(), "cudaDeviceSynchronize", place);
}

}  // namespace capgraph
