#include "cuda/memory.hpp"

#include <array>

namespace capgraph::detail {

Memory Memory::at(CUdeviceptr address) noexcept {
  unsigned type = 0;
  unsigned managed = 0;
  Memory memory;
  std::array names = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                      CU_POINTER_ATTRIBUTE_BUFFER_ID};
  std::array<void*, 3> values = {&type, &managed, &memory.allocation};
  if (driver().pointer_get_attributes(names.size(), names.data(), values.data(), address) !=
      CUDA_SUCCESS) {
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

}  // namespace capgraph::detail
