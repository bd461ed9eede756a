#pragma once

#include <capgraph/log.hpp>
#include <capgraph/place.hpp>

#include <string_view>

namespace capgraph::detail {

[[nodiscard]] bool logs(LogLevel level);

/// Never call it under a lock: the sink is the user's code, and may ask for a report.
void log(LogLevel level, Place place, std::string_view message) noexcept;

/// Reads an on/off environment variable, and warns about a value that is neither.
[[nodiscard]] bool read_switch(const char* name);

}  // namespace capgraph::detail
