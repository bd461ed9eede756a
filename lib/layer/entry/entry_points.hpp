#pragma once

#include "layer/driver/driver_call.hpp"

#include <string_view>

// Which stub stands for which function of the driver.
namespace capgraph::detail {

/// What to give a program in place of `real`, the address of an exported function of the driver.
[[nodiscard]] void* stand_in_for_symbol(const char* symbol, void* real) noexcept;

/// The same, for what `cuGetProcAddress` found.
[[nodiscard]] void* stand_in_for_resolved(std::string_view name, void* real, bool per_thread,
                                          const CallRule& rule) noexcept;

/// What the stub with this number stands for. Null if the driver lacks it.
[[nodiscard]] const EntryPoint* entry_point(unsigned index) noexcept;

}  // namespace capgraph::detail
