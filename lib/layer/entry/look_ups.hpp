#pragma once

#include "layer/driver/driver_call.hpp"

namespace capgraph::detail {

/// Answers `cuGetProcAddress` with the layer's stubs.
[[nodiscard]] Outcome answer_look_up(const DriverCall& call);

/// Whether this caller's look-up of `symbol` may need an answer of the layer's.
[[nodiscard]] bool may_replace(const char* symbol, const void* caller) noexcept;

/// These make the look-up, and replace its answer. They must be jumped to, so that their return
/// address is the program's.
void* find_with_next_dlsym(void* handle, const char* symbol) noexcept;
void* find_with_libc_dlsym(void* handle, const char* symbol) noexcept;
void* find_with_dlvsym(void* handle, const char* symbol, const char* version) noexcept;

}  // namespace capgraph::detail
