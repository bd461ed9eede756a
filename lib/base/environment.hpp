#pragma once

#include <capgraph/log.hpp>

#include <string>

// Every environment variable that the library or the layer reads. Each is read when it is first
// needed, so a program may set it in `main`.
namespace capgraph::detail::environment {

[[nodiscard]] bool disable();
[[nodiscard]] bool verify();
[[nodiscard]] bool report();
[[nodiscard]] bool self_timing();
[[nodiscard]] LogLevel log_level();

/// Null for none. Read anew each time.
[[nodiscard]] const char* dump_directory();

/// Tells the user of a value that isn't understood. The library and the layer each define it.
void warn_ignored(const std::string& message);

}  // namespace capgraph::detail::environment
