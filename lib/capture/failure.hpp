#pragma once

#include "cuda/check.hpp"

#include <string>

namespace capgraph::detail {

/// Why a recording doesn't hold the body's work: the cause, then the way out.
struct Failure {
  cudaError_t code = cudaErrorUnknown;
  std::string reason;
  bool partly_ran = false;  ///< So running the body again would do some of its work twice.

  static Failure from(const Error& error) { return {error.code(), cause_of(error)}; }
};

}  // namespace capgraph::detail
