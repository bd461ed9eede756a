#include "analysis/shape.hpp"

#include <algorithm>
#include <tuple>

namespace capgraph::detail {

std::optional<IgnoredSetting> first_changed_setting(const Shape& a, const Shape& b) {
  const auto [in_a, in_b] = std::mismatch(a.attributes.begin(), a.attributes.end(),
                                          b.attributes.begin(), b.attributes.end());
  if (in_a == a.attributes.end() && in_b == b.attributes.end()) return std::nullopt;
  if (in_a == a.attributes.end()) return *in_b;
  if (in_b == b.attributes.end()) return *in_a;
  return std::tie(in_a->node, in_a->kind) < std::tie(in_b->node, in_b->kind) ? *in_a : *in_b;
}

}  // namespace capgraph::detail
