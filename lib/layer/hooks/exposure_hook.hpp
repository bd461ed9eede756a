#pragma once

#include "layer/driver/driver_call.hpp"

// Calls that expose the GPU's work only sometimes.
namespace capgraph::detail {

/// A second context's work can reach the first's memory, and doesn't show when the first is asked.
[[nodiscard]] Outcome handle_context_create(const DriverCall& call);
void note_primary_context(CUdevice device) noexcept;

/// The variable may be a managed one.
[[nodiscard]] Outcome handle_find_variable(const DriverCall& call, CUdeviceptr* address);

}  // namespace capgraph::detail
