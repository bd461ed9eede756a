#pragma once

#include "common/driver_table.hpp"

#include <capgraph/place.hpp>

namespace capgraph::detail {

/// Looks the functions up on first use. Entry points of the library call it before `driver()`.
/// @throws Error if there is no usable driver.
const Driver& load_driver(Place place);

/// For code that holds a CUDA handle, or that runs after `load_driver`.
const Driver& driver() noexcept;

}  // namespace capgraph::detail
