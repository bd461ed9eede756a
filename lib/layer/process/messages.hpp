#pragma once

#include <cuda.h>

// What the layer tells the user by itself, on stderr, where there is no region to do it.
namespace capgraph::detail {

/// Only the first call warns.
void warn_inactive(const char* reason) noexcept;
void warn_of_failed_launch(CUresult status) noexcept;
void warn(const char* message) noexcept;

}  // namespace capgraph::detail
