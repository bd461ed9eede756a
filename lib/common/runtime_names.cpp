#include "common/runtime_names.hpp"

#include <array>
#include <utility>

namespace capgraph::detail {
namespace {

using Name = std::pair<std::string_view, std::string_view>;

constexpr std::array<Name, 22> renamed = {{
    {"cuCtxSynchronize", "cudaDeviceSynchronize"},
    {"cuCtxSetLimit", "cudaDeviceSetLimit"},
    {"cuDevicePrimaryCtxReset", "cudaDeviceReset"},
    {"cuMemAlloc", "cudaMalloc"},
    {"cuMemAllocAsync", "cudaMallocAsync"},
    {"cuMemAllocFromPoolAsync", "cudaMallocFromPoolAsync"},
    {"cuMemAllocHost", "cudaMallocHost"},
    {"cuMemAllocManaged", "cudaMallocManaged"},
    {"cuMemAllocPitch", "cudaMallocPitch"},
    {"cuMemFree", "cudaFree"},
    {"cuMemFreeAsync", "cudaFreeAsync"},
    {"cuMemFreeHost", "cudaFreeHost"},
    {"cuMemHostAlloc", "cudaMallocHost"},
    {"cuMemHostRegister", "cudaHostRegister"},
    {"cuMemHostUnregister", "cudaHostUnregister"},
    {"cuMemPrefetchAsync", "cudaMemPrefetchAsync"},
    {"cuMemAdvise", "cudaMemAdvise"},
    {"cuEventRecordWithFlags", "cudaEventRecord"},
    {"cuKernelSetAttribute", "cudaFuncSetAttribute"},
    {"cuKernelSetCacheConfig", "cudaFuncSetCacheConfig"},
    {"cuLaunchKernelEx", "cudaLaunchKernel"},
    {"cuGraphInstantiateWithFlags", "cudaGraphInstantiate"},
}};

bool has(std::string_view name, std::string_view part) { return name.find(part) != name.npos; }

}  // namespace

std::string runtime_name(std::string_view driver_name) {
  for (const auto& [driver, runtime] : renamed) {
    if (driver == driver_name) return std::string(runtime);
  }
  for (const std::string family : {"Memcpy", "Memset"}) {
    if (has(driver_name, "cu" + family)) {
      return "cuda" + family + (has(driver_name, "Async") ? "Async" : "");
    }
  }
  for (const std::string_view family : {"cuStream", "cuEvent", "cuGraph", "cuFunc", "cuLaunch"}) {
    if (has(driver_name, family) && !has(driver_name, "Value") && !has(driver_name, "MemOp")) {
      return "cuda" + std::string(driver_name.substr(2));
    }
  }
  return std::string(driver_name);
}

}  // namespace capgraph::detail
