#include "layer/hooks/rule_table.hpp"

#include "layer/driver/function_list.hpp"
#include "layer/hooks/rules.hpp"

namespace capgraph::detail {
namespace {

// NOLINTNEXTLINE(modernize-avoid-c-arrays): too long for std::array's deduction.
constexpr const CallRule* rule_of_line[] = {
#define PLAIN(name, suffix, version, twin, rule) &rules::rule,
#define TYPED(name, suffix, version, twin, rule) &rules::rule<PFN_##name##_v##version>,
#include "layer/driver/functions.inc"
#undef PLAIN
#undef TYPED
};

}  // namespace

const CallRule& rule_for_symbol(std::string_view symbol) noexcept {
  const auto line = line_of_symbol(symbol);
  return line ? *rule_of_line[*line] : rule_for_unknown(base_name(symbol));
}

const CallRule& rule_for_version(std::string_view name, int version) noexcept {
  const auto line = line_of_version(name, version);
  return line ? *rule_of_line[*line] : rule_for_unknown(name);
}

const CallRule& rule_for_unknown(std::string_view name) noexcept {
  const auto line = line_of_version(name, newest_known_driver);
  return line && rule_of_line[*line]->essential ? rules::unreadable : rules::everything;
}

}  // namespace capgraph::detail
