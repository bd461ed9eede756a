#pragma once

#include "common/driver_table.hpp"

#include <optional>

// What the driver knows of an address.
namespace capgraph::detail {

inline CUdeviceptr to_address(const void* pointer) {
  return reinterpret_cast<CUdeviceptr>(pointer);
}

inline void* to_pointer(CUdeviceptr address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

struct AddressRange {
  CUdeviceptr begin;
  std::size_t bytes;
  [[nodiscard]] bool contains(CUdeviceptr address) const { return address - begin < bytes; }
};

enum class MemoryKind { pageable, pinned, device };

struct Memory {
  MemoryKind kind = MemoryKind::pageable;  ///< Managed memory counts as device memory.
  unsigned long long allocation = 0;       ///< Unique in the process, unlike the address.
  bool managed = false;
};

/// An address that CUDA doesn't know is pageable.
[[nodiscard]] Memory memory_at(PFN_cuPointerGetAttributes_v7000 get_attributes,
                               CUdeviceptr address) noexcept;

/// The id of the allocation that holds all of `range`, if `cudaMalloc` made it in `context`. Other
/// kinds of memory can have holes, or lose their backing in the order of a stream.
[[nodiscard]] std::optional<unsigned long long> plain_allocation(const Driver& cuda,
                                                                 AddressRange range,
                                                                 CUcontext context) noexcept;

inline CUdeviceptr base_of(CUmemorytype type, CUdeviceptr device, const void* host) {
  if (type == CU_MEMORYTYPE_ARRAY) return 0;
  return type == CU_MEMORYTYPE_HOST ? to_address(host) : device;
}

/// The base addresses of the sides of a `CUDA_MEMCPY2D` or `CUDA_MEMCPY3D`; 0 for an array.
template <class Copy>
CUdeviceptr destination_of(const Copy& copy) {
  return base_of(copy.dstMemoryType, copy.dstDevice, copy.dstHost);
}
template <class Copy>
CUdeviceptr source_of(const Copy& copy) {
  return base_of(copy.srcMemoryType, copy.srcDevice, copy.srcHost);
}

/// An eager copy of this kind reads or writes the host's bytes before it returns. A recorded one
/// does so at launch, when they may have changed or gone.
inline bool touches_host_at_once(MemoryKind to, MemoryKind from) {
  return to == MemoryKind::pageable || from == MemoryKind::pageable ||
         (to == MemoryKind::pinned && from == MemoryKind::pinned);
}

}  // namespace capgraph::detail
