#pragma once

#include <capgraph/place.hpp>

#include <cuda_runtime_api.h>

#include <stdexcept>
#include <string>

namespace capgraph {

/// What the library throws. `what()` gives the user's call site, the failed call and the cause.
class Error : public std::runtime_error {
 public:
  Error(cudaError_t code, const std::string& message, Place place = Place::here());

  /// CUDA's status, or `cudaErrorInvalidValue` for misuse that never reached CUDA.
  [[nodiscard]] cudaError_t code() const noexcept { return code_; }
  [[nodiscard]] Place place() const noexcept { return place_; }

 private:
  cudaError_t code_;
  Place place_;
};

}  // namespace capgraph
