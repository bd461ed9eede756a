#pragma once

#include "layer/driver/driver_call.hpp"

namespace capgraph::detail {

/// For one of the functions with which a profiler has CUPTI start or stop tracing kernels.
[[nodiscard]] Outcome handle_profiler_switch(const DriverCall& call);

inline constexpr CallRule profiler_switch{CallRule::Sends::all, handle_profiler_switch};

}  // namespace capgraph::detail
