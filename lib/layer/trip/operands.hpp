#pragma once

#include "common/pointers.hpp"

#include <optional>

// Only a copy that the driver is sure to accept may be done in another way. Any other goes to the
// driver, and gets its status.
namespace capgraph::detail {

/// A range of one allocation, or one symbol, in a context.
struct DeviceRange {
  AddressRange range;
  /// It may be constant memory, which only the driver's own copies are sure to reach. A graph with
  /// such a copy takes longer to launch than the copy alone does.
  bool is_symbol;
};

/// A copy between the host and the GPU.
struct HostCopy {
  bool is_upload;
  DeviceRange device;
  void* host;
  bool is_pinned;
  CUdeviceptr host_on_device;  ///< Zero unless kernels can write `host`.

  [[nodiscard]] std::size_t bytes() const noexcept { return device.range.bytes; }
};

/// Empty for managed memory, and for memory that can have holes or lose its backing.
[[nodiscard]] std::optional<DeviceRange> find_device_range(AddressRange range,
                                                           CUcontext context) noexcept;

/// The driver can't say whether a pageable address is valid. So this is empty until a copy near
/// that address has succeeded, and `has_copy_on_trial` is then true.
[[nodiscard]] std::optional<HostCopy> find_host_copy(CUdeviceptr to, CUdeviceptr from,
                                                     std::size_t bytes, CUcontext context) noexcept;

/// Whether this thread's present call must be reported to `end_trial`.
[[nodiscard]] bool has_copy_on_trial() noexcept;
void end_trial(CUresult status) noexcept;

}  // namespace capgraph::detail
