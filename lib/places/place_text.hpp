#pragma once

#include "places/places.hpp"

// Costly places, in words.
namespace capgraph::detail {

/// "solver.cu:88 in step", "step (solver)" or "libsolver.so"
[[nodiscard]] std::string to_text(const Origin& origin);

/// "cudaMemcpy, 4 B to the host"
[[nodiscard]] std::string describe_call(const CostlyPlace& place);

[[nodiscard]] std::string what_to_try(const PlaceGroup& group);

/// A line for each reason.
[[nodiscard]] std::string describe_unheld(const Places& places);

/// The first few groups, with a heading. Empty if there are none.
[[nodiscard]] std::string to_table(const Places& places);

}  // namespace capgraph::detail
