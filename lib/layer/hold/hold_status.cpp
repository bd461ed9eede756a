#include "layer/hold/hold_status.hpp"

#include "layer/send/streams.hpp"

namespace capgraph::detail {

bool HoldStatus::precedes(CUstream stream) const noexcept {
  CUstream held = stream_.load(std::memory_order_acquire);
  if (held == nullptr) return false;
  if (!is_default(stream)) {
    return stream == held || (held == CU_STREAM_LEGACY && is_blocking(stream, device()));
  }
  return stream == CU_STREAM_LEGACY ? blocking_.load(std::memory_order_relaxed)
                                    : held == CU_STREAM_LEGACY;
}

}  // namespace capgraph::detail
