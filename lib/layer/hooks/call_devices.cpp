#include "layer/hooks/call_devices.hpp"

#include "common/pointers.hpp"
#include "layer/driver/real_driver.hpp"

#include <algorithm>
#include <array>
#include <atomic>

namespace capgraph::detail {
namespace {

std::atomic<bool> has_peers{false};

/// None for the host's memory, and all for managed memory.
DeviceSet owners_of(CUdeviceptr address) {
  const InsideLayer inside;
  unsigned type = 0;
  unsigned managed = 0;
  CUdevice owner = 0;
  std::array names = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                      CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  std::array<void*, 3> values = {&type, &managed, &owner};
  if (real_driver().pointer_get_attributes(names.size(), names.data(), values.data(), address) !=
          CUDA_SUCCESS ||
      managed != 0) {
    return DeviceSet::all();
  }
  return type == CU_MEMORYTYPE_DEVICE ? DeviceSet(owner) : DeviceSet();
}

template <class Copy>
DeviceSet devices_of_shaped(const DriverCall& call, const Copy* copy) {
  // The driver doesn't tell whose an array is.
  if (copy == nullptr || destination_of(*copy) == 0 || source_of(*copy) == 0) {
    return DeviceSet::all();
  }
  return devices_of_copy(call, destination_of(*copy), source_of(*copy));
}

}  // namespace

DeviceSet devices_of_memory(const DriverCall& /*call*/, CUdeviceptr address) {
  return current_device() |= owners_of(address);
}

DeviceSet devices_of_copy(const DriverCall& call, CUdeviceptr to, CUdeviceptr from) {
  return devices_of_memory(call, to) |= owners_of(from);
}

DeviceSet devices_of_upload(const DriverCall& call, CUdeviceptr to, const void* from) {
  return devices_of_copy(call, to, to_address(from));
}

DeviceSet devices_of_download(const DriverCall& call, void* to, CUdeviceptr from) {
  return devices_of_copy(call, to_address(to), from);
}

DeviceSet devices_of_copy_2d(const DriverCall& call, const CUDA_MEMCPY2D* copy) {
  return devices_of_shaped(call, copy);
}

DeviceSet devices_of_copy_3d(const DriverCall& call, const CUDA_MEMCPY3D* copy) {
  return devices_of_shaped(call, copy);
}

DeviceSet devices_of_free(const DriverCall& call, CUdeviceptr address) {
  return has_peers ? DeviceSet::all() : devices_of_memory(call, address);
}

Outcome handle_peer_access(const DriverCall& call) {
  has_peers = true;
  return call.pass();
}

DeviceSet devices_losing_access(const DriverCall& /*call*/, CUdeviceptr /*address*/,
                                std::size_t /*bytes*/, const CUmemAccessDesc* rights,
                                std::size_t count) {
  const auto is_full = [](const CUmemAccessDesc& right) {
    return right.flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
  };
  return rights == nullptr || std::all_of(rights, rights + count, is_full) ? DeviceSet()
                                                                           : DeviceSet::all();
}

DeviceSet device_of_context(const DriverCall& /*call*/, CUcontext context) {
  if (context == nullptr) return current_device();
  const DriverAccess access(context);
  CUcontext current = nullptr;
  real_driver().ctx_get_current(&current);
  return current == context ? current_device() : DeviceSet::all();
}

}  // namespace capgraph::detail
