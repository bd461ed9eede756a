#pragma once

#include <string>

// Finds libraries that could reach the driver unseen. Each check returns a cause to stand aside,
// or nothing.
namespace capgraph::detail {

/// Checks the libraries, if any was loaded since the last call.
[[nodiscard]] std::string check_new_libraries();

/// Checks the last call of dlopen, and prepares to check this one.
[[nodiscard]] std::string check_before_dlopen(int flags);

/// Set while `check_before_dlopen` wants to hear of the next call, whatever it is. Accessed
/// atomically.
extern bool hears_every_dlopen;

}  // namespace capgraph::detail
