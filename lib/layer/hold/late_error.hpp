#pragma once

#include "layer/process/messages.hpp"

#include <atomic>

namespace capgraph::detail {

/// The first failure of a launch whose call had already returned. Thread-safe.
class LateError {
 public:
  /// Keeps the status and warns, if it is such a failure.
  void note(CUresult status) noexcept {
    if (status == CUDA_SUCCESS || status == CUDA_ERROR_DEINITIALIZED) return;
    CUresult none = CUDA_SUCCESS;
    error_.compare_exchange_strong(none, status);
    warn_of_failed_launch(status);
  }

  CUresult take() noexcept {
    return error_.load(std::memory_order_relaxed) == CUDA_SUCCESS ? CUDA_SUCCESS
                                                                  : error_.exchange(CUDA_SUCCESS);
  }

 private:
  std::atomic<CUresult> error_{CUDA_SUCCESS};
};

}  // namespace capgraph::detail
