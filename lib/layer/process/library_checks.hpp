#pragma once

#include <string>

namespace capgraph::detail {

/// Looks for a library that could reach the driver unseen, if any was loaded since the last call.
/// @returns a cause to stand aside, or nothing.
[[nodiscard]] std::string check_new_libraries();

}  // namespace capgraph::detail
