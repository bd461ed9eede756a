#pragma once

#include "cuda/driver.hpp"

// A kernel takes its priority, access policy window and memory domain from its stream. So a stream
// of the library's that does work in another's place must have the same.
namespace capgraph::detail {

/// Either stream may be capturing.
void inherit_attributes(CUstream heir, CUstream source, Place place);

[[nodiscard]] int priority_of(CUstream stream, Place place);

}  // namespace capgraph::detail
