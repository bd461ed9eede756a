#pragma once

#include "capture/failure.hpp"
#include "cuda/error_watch.hpp"

#include <optional>

namespace capgraph::detail {

/// Explains a capture that went wrong; empty if nothing did.
/// @param ended what ending the capture returned.
/// @param last_error what the body left as the runtime's last error.
std::optional<Failure> diagnose(cudaError_t ended, cudaError_t last_error, const ErrorWatch& watch);

/// For an exit handler. A body whose checking macro exits leaves no other chance to say why its
/// call failed.
void warn_if_exiting_in_body();

}  // namespace capgraph::detail
