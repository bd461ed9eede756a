#pragma once

#include "layer/driver_call.hpp"

// A device-wide wait fails while any capture is open, and can crash the driver. The layer opens no
// capture, but keyed regions do, so it keeps those and other threads' waits apart.
namespace capgraph::detail {

/// Fails while another thread waits for the device.
[[nodiscard]] bool enter_capture() noexcept;
void leave_capture() noexcept;

/// Makes the call once other threads' captures have ended, or after a second, since one of them may
/// be waiting for this thread.
[[nodiscard]] CUresult wait_for_device(const DriverCall& call);

}  // namespace capgraph::detail
