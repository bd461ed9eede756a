#include "base/error.hpp"

#include "base/text.hpp"

namespace capgraph {
namespace {

std::string prefix(Place place) { return detail::text("capgraph: {}: ", detail::to_text(place)); }

}  // namespace

Error::Error(cudaError_t code, const std::string& message, Place place)
    : std::runtime_error(prefix(place) + message), code_(code), place_(place) {}

namespace detail {

std::string cause_of(const Error& error) { return error.what() + prefix(error.place()).size(); }

void misuse(const std::string& message, Place place) {
  throw Error(cudaErrorInvalidValue, message, place);
}

}  // namespace detail
}  // namespace capgraph
