#pragma once

#include <capgraph/error.hpp>

#include <string>

namespace capgraph::detail {

/// An error's message without its "capgraph: place: " prefix.
std::string cause_of(const Error& error);

/// Throws for a mistake of the caller's that never reached CUDA.
[[noreturn]] void misuse(const std::string& message, Place place);

}  // namespace capgraph::detail
