#pragma once

#include "common/capture_gate.hpp"

// Keeps the library's captures and other threads' device-wide waits apart. Neither side waits for
// more than a second, since it may be what the other is waiting for.
namespace capgraph::detail {

/// Held from before a capture begins until after it ends.
class CaptureGuard {
 public:
  CaptureGuard() = default;
  CaptureGuard(const CaptureGuard&) = delete;
  CaptureGuard& operator=(const CaptureGuard&) = delete;
  ~CaptureGuard() { release(); }

  /// Fails while another thread waits for the device.
  [[nodiscard]] bool try_acquire() noexcept;
  void acquire() noexcept;
  void release() noexcept;

 private:
  bool held_ = false;
};

/// Held around a device-wide wait.
class DeviceSyncGuard : CaptureGate::DeviceWait {
 public:
  DeviceSyncGuard() noexcept;
};

}  // namespace capgraph::detail
