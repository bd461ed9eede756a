#include "common/pointers.hpp"

#include <array>

namespace capgraph::detail {

Memory memory_at(PFN_cuPointerGetAttributes_v7000 get_attributes, CUdeviceptr address) noexcept {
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

std::optional<unsigned long long> plain_allocation(const Driver& cuda, AddressRange range,
                                                   CUcontext context) noexcept {
  unsigned is_plain = 0;  // The legacy calls for sharing between processes take no other kind.
  CUcontext owner = nullptr;
  AddressRange whole{0, 0};
  unsigned long long id = 0;
  std::array names = {CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE, CU_POINTER_ATTRIBUTE_CONTEXT,
                      CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
                      CU_POINTER_ATTRIBUTE_BUFFER_ID};
  std::array<void*, 5> values = {&is_plain, static_cast<void*>(&owner), &whole.begin, &whole.bytes,
                                 &id};
  if (cuda.pointer_get_attributes(names.size(), names.data(), values.data(), range.begin) !=
          CUDA_SUCCESS ||
      is_plain == 0 || owner != context || !whole.contains(range.begin) || range.bytes == 0 ||
      range.bytes > whole.bytes - (range.begin - whole.begin)) {
    return std::nullopt;
  }
  return id;
}

}  // namespace capgraph::detail
