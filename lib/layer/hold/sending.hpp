#pragma once

#include "layer/driver/driver_call.hpp"

// Sends held launches ahead of a call. A `cause` is for the user; null for one that isn't worth
// counting.
namespace capgraph::detail {

inline constexpr const char* launch_on_other_stream = "a launch on another stream";

void send_own(const char* cause) noexcept;

/// Sends what other threads hold, if the call's work on `stream` would come after it.
/// @returns whether any of them holds launches that weren't sent.
bool send_others_before(const DriverCall& call, CUstream stream) noexcept;

/// Sends this thread's launches, and all that are for the call's devices.
void send_for_devices(const DriverCall& call) noexcept;
void send_for_devices(const char* cause, DeviceSet devices) noexcept;

/// The same, but gives up on another thread's launches if their queue stays full.
void send_before_loading(const DriverCall& call, const char* cause) noexcept;

/// Sends what other threads hold for these devices, unless their queue stays full.
void hurry_others(DeviceSet devices) noexcept;

/// Stops deferring for good, and sends what is held. `cause` completes "..., because".
void stand_aside(const char* cause) noexcept;

/// Sends what any thread holds, and makes any wait that is owed.
void send_before_pause() noexcept;

}  // namespace capgraph::detail
