#pragma once

#include "common/wait_until.hpp"

#include <atomic>

namespace capgraph::detail {

/// Keeps captures apart from other threads' device-wide waits, which fail while any capture is open
/// and can crash the driver. Each side counts itself in before it looks at the other, so they can't
/// both go ahead.
class CaptureGate {
 public:
  /// Fails during a device-wide wait. A thread enters once, however many captures it opens.
  [[nodiscard]] bool enter_capture() noexcept {
    ++captures_;
    if (device_waits_ == 0) return true;
    --captures_;
    return false;
  }
  void leave_capture() noexcept { --captures_; }

  /// Held around a device-wide wait.
  class DeviceWait {
   public:
    /// Returns once other threads' captures have ended, or after a second, since one of them may be
    /// waiting for this thread.
    /// @param capturing whether this thread has entered the gate itself.
    DeviceWait(CaptureGate& gate, bool capturing) noexcept : gate_(gate) {
      ++gate_.device_waits_;
      wait_until([&] { return gate_.captures_ == (capturing ? 1 : 0); });
    }
    DeviceWait(const DeviceWait&) = delete;
    DeviceWait& operator=(const DeviceWait&) = delete;
    ~DeviceWait() { --gate_.device_waits_; }

   private:
    CaptureGate& gate_;
  };

 private:
  std::atomic<int> captures_{0};
  std::atomic<int> device_waits_{0};
};

}  // namespace capgraph::detail
