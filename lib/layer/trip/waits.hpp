#pragma once

#include "layer/driver/driver_call.hpp"

#include <optional>

// Waits that a thread with sole use of the GPU needn't leave to the driver.
namespace capgraph::detail {

/// Empty if the call must go to the driver.
/// @param stream empty for a wait for the whole of the current context.
[[nodiscard]] std::optional<CUresult> answer_wait(const DriverCall& call,
                                                  std::optional<CUstream> stream);

/// After any wait that went to the driver, and before `end_wait`.
void note_driver_wait(CUresult status) noexcept;

/// Makes the call, which records the event.
[[nodiscard]] Outcome record_event(const DriverCall& call, CUevent event);

}  // namespace capgraph::detail
