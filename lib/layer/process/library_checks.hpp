#pragma once

#include <string>

namespace capgraph::detail {

/// Looks for a library that could reach the driver unseen, if any was loaded since the last call.
/// @returns a cause to stand aside, or nothing.
[[nodiscard]] std::string check_new_libraries();

/// Whether the process has NCCL, as far as that check and `note_nccl` have found.
[[nodiscard]] bool has_nccl() noexcept;
void note_nccl() noexcept;

}  // namespace capgraph::detail
