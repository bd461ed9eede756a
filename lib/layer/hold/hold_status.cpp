#include "layer/hold/hold_status.hpp"

#include "layer/send/streams.hpp"

namespace capgraph::detail {
namespace {

bool is_default(CUstream stream) {
  return stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

}  // namespace

bool HoldStatus::precedes(CUstream stream, bool any_device) const noexcept {
  CUstream held = stream_.load(std::memory_order_acquire);
  if (held == nullptr) return false;
  if (!is_default(stream)) {
    return stream == held || (held == CU_STREAM_LEGACY && is_blocking(stream));
  }
  if (stream == CU_STREAM_LEGACY ? !blocking_.load(std::memory_order_relaxed)
                                 : held != CU_STREAM_LEGACY) {
    return false;
  }
  CUdevice device = 0;
  return any_device || real_driver().ctx_get_device(&device) != CUDA_SUCCESS ||
         device == device_.load(std::memory_order_relaxed);
}

}  // namespace capgraph::detail
