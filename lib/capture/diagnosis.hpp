#pragma once

#include "capture/failure.hpp"
#include "cuda/error_watch.hpp"

#include <optional>

namespace capgraph::detail {

inline constexpr const char* conditional_body_leaked =
    "a conditional body put work on the outer stream, where it would run unconditionally. Use "
    "the stream that the body is given, for library handles too.";

/// Explains a capture that went wrong; empty if nothing did.
/// @param ended what ending the capture returned.
/// @param last_error what the body left as the runtime's last error.
std::optional<Failure> diagnose(cudaError_t ended, cudaError_t last_error, const ErrorWatch& watch);

/// For an exit handler. A body whose checking macro exits leaves no other chance to say why its
/// call failed.
void warn_if_exiting_in_body();

}  // namespace capgraph::detail
