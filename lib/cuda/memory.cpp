#include "cuda/memory.hpp"

#include "cuda/check.hpp"
#include "cuda/context.hpp"

#include <dlfcn.h>

#include <array>
#include <atomic>

namespace capgraph::detail {
namespace {

CUdeviceptr base_of(CUmemorytype type, CUdeviceptr device, const void* host) {
  if (type == CU_MEMORYTYPE_ARRAY) return 0;
  return type == CU_MEMORYTYPE_HOST ? to_address(host) : device;
}

Memory memory_at(CUdeviceptr address, PFN_cuPointerGetAttributes_v7000 get_attributes) noexcept {
  unsigned type = 0;
  unsigned managed = 0;
  Memory memory;
  std::array names = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                      CU_POINTER_ATTRIBUTE_BUFFER_ID};
  std::array<void*, 3> values = {&type, &managed, &memory.allocation};
  if (get_attributes(names.size(), names.data(), values.data(), address) != CUDA_SUCCESS) {
    return {};
  }
  memory.managed = managed != 0;
  if (type == CU_MEMORYTYPE_DEVICE || memory.managed) {
    memory.kind = MemoryKind::device;
  } else if (type == CU_MEMORYTYPE_HOST) {
    memory.kind = MemoryKind::pinned;
  }
  return memory;
}

}  // namespace

Memory Memory::at(CUdeviceptr address) noexcept {
  return memory_at(address, driver().pointer_get_attributes);
}

std::optional<unsigned long long> plain_allocation(AddressRange range, CUcontext context) noexcept {
  unsigned is_plain = 0;  // The legacy calls for sharing between processes take no other kind.
  CUcontext owner = nullptr;
  AddressRange whole{0, 0};
  unsigned long long id = 0;
  std::array names = {CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE, CU_POINTER_ATTRIBUTE_CONTEXT,
                      CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
                      CU_POINTER_ATTRIBUTE_BUFFER_ID};
  std::array<void*, 5> values = {&is_plain, static_cast<void*>(&owner), &whole.begin, &whole.bytes,
                                 &id};
  if (driver().pointer_get_attributes(names.size(), names.data(), values.data(), range.begin) !=
          CUDA_SUCCESS ||
      is_plain == 0 || owner != context || !whole.contains(range.begin) || range.bytes == 0 ||
      range.bytes > whole.bytes - (range.begin - whole.begin)) {
    return std::nullopt;
  }
  return id;
}

bool only_device_reads(const void* address) noexcept {
  // Not through `driver()`, which would start CUDA in a process that may be about to fork.
  static std::atomic<PFN_cuPointerGetAttributes_v7000> get_attributes{nullptr};
  if (get_attributes == nullptr) {
    void* const library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) return false;
    get_attributes = reinterpret_cast<PFN_cuPointerGetAttributes_v7000>(
        dlsym(library, "cuPointerGetAttributes"));
    if (get_attributes == nullptr) return false;
  }
  const Memory memory = memory_at(to_address(address), get_attributes);
  return memory.kind == MemoryKind::device && !memory.managed;
}

bool kernels_reach(CUdeviceptr address, Place place) {
  unsigned type = 0;
  CUdeviceptr on_device = 0;
  CUdevice owner = -1;
  std::array names = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                      CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  std::array<void*, 3> values = {&type, &on_device, &owner};
  check(driver().pointer_get_attributes(names.size(), names.data(), values.data(), address),
        "cudaPointerGetAttributes", place);
  return type != 0 && on_device == address && owner == current_device(place);
}

CUdeviceptr destination_of(const CUDA_MEMCPY3D& copy) {
  return base_of(copy.dstMemoryType, copy.dstDevice, copy.dstHost);
}

CUdeviceptr source_of(const CUDA_MEMCPY3D& copy) {
  return base_of(copy.srcMemoryType, copy.srcDevice, copy.srcHost);
}

bool all_devices_share_managed_memory() {
  int count = 0;
  if (driver().device_get_count(&count) != CUDA_SUCCESS) return false;
  for (CUdevice device = 0; device < count; ++device) {
    int shares = 0;
    driver().device_get_attribute(&shares, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, device);
    if (shares == 0) return false;
  }
  return true;
}

CUDA_MEMCPY3D with_legal_operands(CUDA_MEMCPY3D copy) {
  const auto correct = [](CUmemorytype& type, CUdeviceptr address) {
    if (type == CU_MEMORYTYPE_UNIFIED && Memory::at(address).managed &&
        !all_devices_share_managed_memory()) {
      type = CU_MEMORYTYPE_DEVICE;
    }
  };
  correct(copy.dstMemoryType, copy.dstDevice);
  correct(copy.srcMemoryType, copy.srcDevice);
  return copy;
}

}  // namespace capgraph::detail
