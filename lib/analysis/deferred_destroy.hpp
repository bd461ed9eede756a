#pragma once

#include "cuda/owned_exec.hpp"

#include <vector>

// If an executable is destroyed while an allocation that it made is unfreed, the driver may give
// that memory out again, unmap it, or corrupt its own heap. So such an executable is kept until
// then.
namespace capgraph::detail {

/// Whether any of these allocations was made by a launch, and has no free enqueued yet.
[[nodiscard]] bool any_unfreed(const std::vector<CUdeviceptr>& allocations) noexcept;

/// Destroys `exec` now, or in a later `destroy_freed_executables`.
/// @param bytes what it adds to `bytes_awaiting_free` meanwhile.
void destroy_once_freed(OwnedExec exec, std::vector<CUdeviceptr> allocations,
                        std::size_t bytes = 0) noexcept;

/// What the driver sets aside for each graph whose allocation is unfreed, however small that is.
inline constexpr std::size_t graph_allocation_granule = std::size_t{32} << 20U;

[[nodiscard]] std::size_t bytes_awaiting_free() noexcept;

/// Destroys the waiting executables whose allocations have been freed. CUDA gives no notice of
/// that, so each instantiation and reset calls this.
void destroy_freed_executables() noexcept;

}  // namespace capgraph::detail
