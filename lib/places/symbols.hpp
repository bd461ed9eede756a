#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace capgraph::detail {

/// What isn't known is empty, or zero.
struct SourceLine {
  std::string function;
  std::string file;
  unsigned line = 0;
};

/// For each address, the functions that are inlined there, the innermost first.
using SourceLines = std::map<std::uint32_t, std::vector<SourceLine>>;

/// Asks `addr2line` about addresses in a program or a library. Empty if that can't be started.
[[nodiscard]] std::optional<SourceLines> find_source_lines(
    const std::string& binary, const std::set<std::uint32_t>& addresses);

}  // namespace capgraph::detail
