#pragma once

#include "common/pointers.hpp"
#include "cuda/driver.hpp"

namespace capgraph::detail {

/// An address that CUDA doesn't know is pageable.
[[nodiscard]] inline Memory memory_at(CUdeviceptr address) noexcept {
  return memory_at(driver().pointer_get_attributes, address);
}

/// Whether the address is of device memory that isn't managed. It may be asked in a process that
/// has no driver, and neither loads nor starts one.
[[nodiscard]] bool only_device_reads(const void* address) noexcept;

/// Whether the address is the current device's own memory, or pinned memory that has the same
/// address there.
bool kernels_reach(CUdeviceptr address, Place place);

/// Whether every device has concurrent managed access. If not, as under WSL, a copy node may not
/// call managed memory "unified".
[[nodiscard]] bool all_devices_share_managed_memory();

/// The copy, with managed operands named as that rule demands.
CUDA_MEMCPY3D with_legal_operands(CUDA_MEMCPY3D copy);

}  // namespace capgraph::detail
