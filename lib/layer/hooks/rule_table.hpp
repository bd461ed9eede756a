#pragma once

#include "layer/driver/call_rule.hpp"

#include <string_view>

namespace capgraph::detail {

/// The rule of an exported function, such as "cuMemAlloc_v2".
[[nodiscard]] const CallRule& rule_for_symbol(std::string_view symbol) noexcept;

/// The rule of what `cuGetProcAddress` gives for this name and version.
[[nodiscard]] const CallRule& rule_for_version(std::string_view name, int version) noexcept;

/// For a function, or a version of one, that is newer than the list. It sends everything.
[[nodiscard]] const CallRule& rule_for_unknown(std::string_view name) noexcept;

}  // namespace capgraph::detail
