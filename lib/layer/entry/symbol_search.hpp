#pragma once

#include "layer/driver/loaded_objects.hpp"

// The loader's searches for a symbol, made on another object's behalf. They return null for none.
namespace capgraph::detail {

/// In the library that dlopen was asked for when `object` was loaded, and all that that needs; or
/// in all that was loaded at start-up, if `object` was.
/// @param only_after leaves out `object` and those that come before it, as RTLD_NEXT does.
[[nodiscard]] void* local_definition(const LoadedObject& object, const char* symbol,
                                     bool only_after = false);

/// In what was loaded at start-up or with RTLD_GLOBAL. It doesn't keep what it finds loaded.
[[nodiscard]] void* global_definition(const char* symbol);

/// The same, in what was opened with RTLD_GLOBAL alone.
[[nodiscard]] void* opened_global_definition(const char* symbol);

}  // namespace capgraph::detail
