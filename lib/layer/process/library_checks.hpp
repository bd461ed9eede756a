#pragma once

namespace capgraph::detail {

/// Whether some library could reach the driver unseen. Each member is null if not.
struct LibraryVerdict {
  const char* stop = nullptr;   ///< A cause to stand aside.
  const char* pause = nullptr;  ///< A reason to hold nothing for now.
};

/// It looks again only if a library has been loaded or started since the last call.
[[nodiscard]] LibraryVerdict check_libraries() noexcept;

/// Whether the process has NCCL, as far as that check and `note_nccl` have found.
[[nodiscard]] bool has_nccl() noexcept;
void note_nccl() noexcept;

}  // namespace capgraph::detail
