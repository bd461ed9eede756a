#pragma once

#include <capgraph/log.hpp>
#include <capgraph/place.hpp>

#include <string_view>

namespace capgraph::detail {

[[nodiscard]] bool logs(LogLevel level);

/// Never call it under a lock: the sink is the user's code, and may ask for a report.
void log(LogLevel level, Place place, std::string_view message) noexcept;

}  // namespace capgraph::detail
