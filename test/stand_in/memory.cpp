// Allocation, and the calls that wait for the whole device or block on the legacy stream.

#include "stand_in/model.hpp"

#include <algorithm>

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

bool is_pinned(CUdeviceptr address) {
  return std::any_of(world().allocations.begin(), world().allocations.end(), [&](const auto& one) {
    return one.second.is_pinned &&
           address - reinterpret_cast<CUdeviceptr>(one.first) < one.second.bytes;
  });
}

CUresult copy(CUdeviceptr to, CUdeviceptr from, std::size_t bytes) {
  return call(
      "cuMemcpy",
      [&] {
        const CUresult status = enqueue(nullptr, Work::copy(to, from, bytes));
        if (status == CUDA_SUCCESS && (is_pinned(to) || is_pinned(from))) {
          finish(submit({legacy_id, true}, {}));
        }
        return status;
      },
      false);
}

CUresult fill(CUdeviceptr to, unsigned char value, std::size_t bytes) {
  return call("cuMemsetD8", [&] { return enqueue(nullptr, Work::fill(to, value, bytes)); });
}

CUresult pin(void* memory, std::size_t bytes) {
  return call("cuMemHostRegister", [&] {
    world().allocations[static_cast<std::byte*>(memory)] = {bytes, ++world().last_id, own_device(),
                                                            true};
    return CUDA_SUCCESS;
  });
}

}  // namespace

void list_memory_functions(Functions& functions) {
  functions["cuMemAlloc"] = erased(allocate);
  functions["cuMemFree"] = erased(release);
  functions["cuCtxSynchronize"] = erased(wait_for_device);
  functions["cuMemcpy"] = functions["cuMemcpyHtoD"] = functions["cuMemcpyDtoH"] = erased(copy);
  functions["cuMemsetD8"] = erased(fill);
  functions["cuMemHostRegister"] = erased(pin);
  functions["cuMemHostAlloc"] = erased(
      [](void** memory, std::size_t bytes) { return pin(*memory = new std::byte[bytes], bytes); });
  functions["cuMemHostGetDevicePointer"] = erased([](void** on_device, void* memory) {
    *on_device = memory;
    return CUDA_SUCCESS;
  });
}

}  // namespace stand_in
