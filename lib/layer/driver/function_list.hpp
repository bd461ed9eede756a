#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

// Finds functions in functions.inc, whose lines are numbered from 0.
namespace capgraph::detail {

/// The list has the functions that drivers up to this version define.
inline constexpr int newest_known_driver = 13050;

/// The line of an exported function, such as "cuMemcpyHtoD_v2_ptds".
[[nodiscard]] std::optional<std::size_t> line_of_symbol(std::string_view symbol) noexcept;

/// The line of what `cuGetProcAddress` gives for this name and version.
[[nodiscard]] std::optional<std::size_t> line_of_version(std::string_view name,
                                                         int version) noexcept;

/// "cuMemAlloc" for "cuMemAlloc_v2".
[[nodiscard]] inline std::string_view base_name(std::string_view symbol) noexcept {
  return symbol.substr(0, symbol.find('_'));
}

/// Whether stream 0 means the per-thread stream to it.
[[nodiscard]] inline bool is_per_thread(std::string_view symbol) noexcept {
  const std::string_view suffix = symbol.substr(symbol.rfind('_') + 1);
  return suffix == "ptsz" || suffix == "ptds";
}

}  // namespace capgraph::detail
