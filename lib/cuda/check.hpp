#pragma once

#include "base/error.hpp"

#include <cuda.h>

#include <string>
#include <string_view>

namespace capgraph::detail {

/// The two APIs number their statuses alike.
inline cudaError_t to_runtime(CUresult status) { return static_cast<cudaError_t>(status); }

/// "cudaErrorInvalidValue (invalid argument)"
std::string to_text(cudaError_t code);

[[noreturn]] void call_failed(cudaError_t code, std::string_view call, Place place);

/// `call` is the runtime's name for the driver function, which is the one that users know.
inline void check(CUresult status, std::string_view call, Place place) {
  if (status != CUDA_SUCCESS) call_failed(to_runtime(status), call, place);
}

/// Also takes the failure out of the runtime's last error, where the user would find it.
inline void check(cudaError_t status, std::string_view call, Place place) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  call_failed(status, call, place);
}

}  // namespace capgraph::detail
