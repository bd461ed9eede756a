#pragma once

// Becoming the command, and reading how it ended.
namespace capgraph::detail {

// As env and timeout have them.
inline constexpr int own_failure = 125;
inline constexpr int not_executable = 126;
inline constexpr int not_found = 127;

/// Returns only if it fails, with the exit status.
[[nodiscard]] int execute(char** command);

/// Whether a wait status is one that `execute` gives.
[[nodiscard]] bool never_ran(int wait_status) noexcept;

[[nodiscard]] int shell_status(int wait_status) noexcept;

}  // namespace capgraph::detail
