// Allocation, and the calls that wait for the whole device or block on the legacy stream.

#include "stand_in/model.hpp"

namespace stand_in {
namespace {

CUresult allocate(void** memory, std::size_t bytes) {
  return call("cuMemAlloc_v2", [&] {
    if (const CUresult status = unsafe_call()) return status;
    auto* const block = new std::byte[bytes];
    world().allocations[block] = {bytes, ++world().last_id, own_device()};
    *memory = block;
    return CUDA_SUCCESS;
  });
}

CUresult release(void* memory) {
  return call(
      "cuMemFree_v2",
      [&] {
        if (const CUresult status = unsafe_call()) return status;
        finish_all();
        world().allocations.erase(static_cast<std::byte*>(memory));
        delete[] static_cast<std::byte*>(memory);
        return CUDA_SUCCESS;
      },
      false);
}

CUresult wait_for_device() {
  return call(
      "cuCtxSynchronize",
      [] {
        for (const auto& capture : world().captures) capture->invalidated = true;
        if (!world().captures.empty()) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
        finish_all();
        return CUDA_SUCCESS;
      },
      false);
}

CUresult copy(CUdeviceptr to, CUdeviceptr from, std::size_t bytes) {
  return call("cuMemcpy", [&] { return enqueue(nullptr, Work::copy(to, from, bytes)); }, false);
}

}  // namespace

void list_memory_functions(Functions& functions) {
  functions["cuMemAlloc"] = erased(allocate);
  functions["cuMemFree"] = erased(release);
  functions["cuCtxSynchronize"] = erased(wait_for_device);
  functions["cuMemcpy"] = erased(copy);
}

}  // namespace stand_in
