#include "layer/driver/function_list.hpp"

#include <algorithm>

namespace capgraph::detail {
namespace {

struct Line {
  std::string_view name;
  std::string_view symbol;
  std::string_view per_thread_symbol;
  int version;
};

// NOLINTNEXTLINE(modernize-avoid-c-arrays): too long for std::array's deduction.
constexpr Line lines[] = {
#define PLAIN(name, suffix, version, twin, rule) \
  {#name, #name #suffix, #name #suffix #twin, version},
#define TYPED(name, suffix, version, twin, rule) \
  {#name, #name #suffix, #name #suffix #twin, version},
#include "layer/driver/functions.inc"
#undef PLAIN
#undef TYPED
};

/// The newest version of the function that matches.
template <class Match>
std::optional<std::size_t> find_line(std::string_view name, Match match) {
  const Line* line = std::partition_point(std::begin(lines), std::end(lines),
                                          [&](const Line& other) { return other.name <= name; });
  for (; line != lines && line[-1].name == name; --line) {
    if (match(line[-1])) return line - 1 - lines;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::size_t> line_of_symbol(std::string_view symbol) noexcept {
  return find_line(base_name(symbol), [&](const Line& line) {
    return symbol == line.symbol || symbol == line.per_thread_symbol;
  });
}

std::optional<std::size_t> line_of_version(std::string_view name, int version) noexcept {
  return find_line(name, [&](const Line& line) { return line.version <= version; });
}

bool has_per_thread_twin(std::size_t line) noexcept {
  return lines[line].per_thread_symbol != lines[line].symbol;
}

}  // namespace capgraph::detail
