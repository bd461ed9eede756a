#pragma once

#include "layer/driver_call.hpp"

// The calls after which something that the layer remembers no longer holds.
namespace capgraph::detail {

[[nodiscard]] Outcome handle_attribute_change(const DriverCall& call);
[[nodiscard]] Outcome handle_cache_config(const DriverCall& call);

/// These expect every held launch to have been sent.
[[nodiscard]] Outcome handle_context_setting(const DriverCall& call);
[[nodiscard]] Outcome handle_unload(const DriverCall& call);
[[nodiscard]] Outcome handle_context_retain(const DriverCall& call);
[[nodiscard]] Outcome handle_context_release(const DriverCall& call);
[[nodiscard]] Outcome handle_context_end(const DriverCall& call);

}  // namespace capgraph::detail
