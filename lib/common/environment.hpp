#pragma once

#include <capgraph/log.hpp>

#include <chrono>
#include <string>

// Every environment variable that the library or the layer reads. Each is read when it is first
// needed, so a program may set it in `main`.
namespace capgraph::detail::environment {

[[nodiscard]] bool disable();
[[nodiscard]] bool verify();
[[nodiscard]] bool report();
[[nodiscard]] bool self_timing();
[[nodiscard]] LogLevel log_level();

/// In bytes, for the executables of regions and of the layer together, until the program sets one.
[[nodiscard]] std::size_t memory_limit();

/// Null for none. Read anew each time.
[[nodiscard]] const char* dump_directory();

// The layer's.

[[nodiscard]] bool defer();
[[nodiscard]] bool launches_block();

/// How long a launch may be held.
[[nodiscard]] std::chrono::microseconds hold_limit();

// These are how capgraph-run speaks to the layer, and to the Python module.
inline constexpr const char* defer_all_variable = "CAPGRAPH_DEFER_ALL";
inline constexpr const char* run_log_variable = "CAPGRAPH_RUN_COUNTS";
inline constexpr const char* run_log_reader_variable = "CAPGRAPH_RUN_READER";
[[nodiscard]] bool defer_all();
[[nodiscard]] const char* run_log_file();

/// What an MPI launcher, torchrun or Slurm calls this process. Null for none.
[[nodiscard]] const char* rank();

/// A value that isn't understood is warned about on stderr, or through this from now on.
void redirect_warnings(void (*warn)(const std::string& line)) noexcept;

}  // namespace capgraph::detail::environment
