#pragma once

#include "layer/driver/driver_call.hpp"

#include <optional>
#include <string_view>

// Which stub stands for which function of the driver.
namespace capgraph::detail {

/// What to give a program in place of `found`, which the loader would have given it for `symbol`.
/// That is `found` itself unless the driver could be reached through it unseen.
[[nodiscard]] void* stand_in_for_symbol(const char* symbol, void* found) noexcept;

/// The same, for what `cuGetProcAddress` found.
/// @param version none if the function is newer than the list.
[[nodiscard]] void* stand_in_for_resolved(std::string_view name, std::optional<int> version,
                                          bool per_thread, void* found) noexcept;

/// For a slot whose symbol isn't there yet. Its entry point has no rule, the slot as its function,
/// and the symbol as its name.
[[nodiscard]] void* late_binding_stub(const char* symbol, void** slot) noexcept;

/// The function that the stub at this address stands for. Any other address is returned as it is.
[[nodiscard]] const void* without_stub(const void* address) noexcept;

/// What the stub with this number stands for.
[[nodiscard]] const EntryPoint& entry_point(unsigned index) noexcept;

}  // namespace capgraph::detail
