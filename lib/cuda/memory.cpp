#include "cuda/memory.hpp"

#include "cuda/check.hpp"
#include "cuda/context.hpp"

#include <dlfcn.h>

#include <array>
#include <atomic>

namespace capgraph::detail {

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
  const Memory memory = memory_at(get_attributes, to_address(address));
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
    if (type == CU_MEMORYTYPE_UNIFIED && memory_at(address).managed &&
        !all_devices_share_managed_memory()) {
      type = CU_MEMORYTYPE_DEVICE;
    }
  };
  correct(copy.dstMemoryType, copy.dstDevice);
  correct(copy.srcMemoryType, copy.srcDevice);
  return copy;
}

}  // namespace capgraph::detail
