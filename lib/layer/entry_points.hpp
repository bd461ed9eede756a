#pragma once

#include <string_view>

// Which stub stands for which function of the driver.
namespace capgraph::detail {

/// Whether the layer exports a function of this name, such as "cuMemAlloc_v2".
[[nodiscard]] bool is_listed(std::string_view symbol) noexcept;

/// What to give a program in place of `real`, the address of an exported function of the driver.
[[nodiscard]] void* stand_in_for_symbol(const char* symbol, void* real) noexcept;

/// The same, for what `cuGetProcAddress` found.
/// @param known whether it has the meaning that the layer's rules assume.
[[nodiscard]] void* stand_in_for_resolved(std::string_view name, void* real, bool per_thread,
                                          bool known) noexcept;

}  // namespace capgraph::detail
