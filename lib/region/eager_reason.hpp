#pragma once

#include "base/text.hpp"
#include "capture/open_capture.hpp"
#include "common/environment.hpp"
#include "ops/deferred_scope.hpp"
#include "region/report/region_diagnostics.hpp"

namespace capgraph::detail {

/// Why a call of a region or of an adapter runs its body outside any graph of its own.
struct EagerReason {
  WarningKind kind;
  const char* reason;
  cudaError_t error = cudaSuccess;  ///< If there is one, its name goes in the reason's "{}".

  [[nodiscard]] std::string text() const {
    return error != cudaSuccess ? detail::text(reason, to_text(error)) : reason;
  }
};

constexpr EagerReason nested_call{WarningKind::harmless, "the call is part of another capture."};
constexpr EagerReason stream_error{WarningKind::unusable_stream,
                                   "CUDA reports an error for the stream. Check that it is alive, "
                                   "and that no earlier kernel has faulted."};

/// It makes no CUDA call.
[[nodiscard]] inline std::optional<EagerReason> disabled_or_nested() {
  if (environment::disable()) return EagerReason{WarningKind::harmless, "CAPGRAPH_DISABLE is set."};
  if (OpenCapture::any() || DeferredScope::in_warm_up()) return nested_call;
  return std::nullopt;
}

[[nodiscard]] inline std::optional<EagerReason> capturing_or_unusable(CUstream stream,
                                                                      Place place) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  if (query_capture(stream, status, place) != CUDA_SUCCESS) return stream_error;
  if (status != CU_STREAM_CAPTURE_STATUS_NONE) return nested_call;
  return std::nullopt;
}

[[nodiscard]] inline std::optional<EagerReason> pending_error() {
  const cudaError_t error = cudaPeekAtLastError();
  if (error == cudaSuccess) return std::nullopt;
  return EagerReason{WarningKind::pending_error,
                     "a CUDA error from before the call is pending, {}, and recording would hide "
                     "it. Read it with cudaGetLastError.",
                     error};
}

}  // namespace capgraph::detail
