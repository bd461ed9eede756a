#pragma once

#include "layer/driver/driver_call.hpp"

namespace capgraph::detail {

/// These wait in any case, and then report what went wrong with the launches before them.
[[nodiscard]] Outcome handle_wait(const DriverCall& call);
[[nodiscard]] Outcome handle_device_wait(const DriverCall& call);

/// See trip/waits.hpp.
[[nodiscard]] std::optional<CUresult> answer_stream_wait(const DriverCall& call);
[[nodiscard]] std::optional<CUresult> answer_device_wait(const DriverCall& call);
[[nodiscard]] std::optional<CUresult> answer_context_wait(const DriverCall& call,
                                                          CUcontext context);

[[nodiscard]] Outcome handle_event_record(const DriverCall& call, CUevent event);
[[nodiscard]] Outcome handle_event_destroy(const DriverCall& call);

/// Keyed regions open captures, which other threads' device-wide waits must not meet. The first
/// fails during such a wait.
[[nodiscard]] bool enter_capture() noexcept;
void leave_capture() noexcept;

}  // namespace capgraph::detail
