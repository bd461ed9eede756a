#include "cuda/check.hpp"

#include "cuda/text.hpp"

namespace capgraph {
namespace {

std::string prefix(Place place) { return detail::text("capgraph: {}: ", detail::to_text(place)); }

}  // namespace

Error::Error(cudaError_t code, const std::string& message, Place place)
    : std::runtime_error(prefix(place) + message), code_(code), place_(place) {}

namespace detail {

std::string to_text(cudaError_t code) {
  return text("{} ({})", cudaGetErrorName(code), cudaGetErrorString(code));
}

std::string cause_of(const Error& error) { return error.what() + prefix(error.place()).size(); }

void misuse(const std::string& message, Place place) {
  throw Error(cudaErrorInvalidValue, message, place);
}

void call_failed(cudaError_t code, std::string_view call, Place place) {
  throw Error(code, text("{} failed with {}.", call, to_text(code)), place);
}

}  // namespace detail
}  // namespace capgraph
