#include "cuda/check.hpp"

#include "base/text.hpp"

namespace capgraph::detail {

std::string to_text(cudaError_t code) {
  return text("{} ({})", cudaGetErrorName(code), cudaGetErrorString(code));
}

void call_failed(cudaError_t code, std::string_view call, Place place) {
  throw Error(code, text("{} failed with {}.", call, to_text(code)), place);
}

}  // namespace capgraph::detail
