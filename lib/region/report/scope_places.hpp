#pragma once

#include <string>

// The costly places inside regions and `Deferred` scopes.
namespace capgraph::detail {

/// The program may ask for them, so the layer must note them.
void want_places() noexcept;

/// Call it before a scope begins, with the layer loaded.
void keep_places_if_wanted() noexcept;

/// Lines for a report. Empty if there are none.
[[nodiscard]] std::string describe_places();

}  // namespace capgraph::detail
