#include "verify/difference.hpp"

#include "base/text.hpp"
#include "cuda/memory.hpp"

#include <algorithm>
#include <cstring>

namespace capgraph::detail {
namespace {

using Field = Snapshot::Field;
using Weight = Difference::Kind;

std::uint64_t word_at(const Field& field, std::size_t at) {
  std::uint64_t word = 0;
  std::memcpy(&word, &field.bytes[at], std::min(sizeof word, field.bytes.size() - at));
  return word;
}

/// All ones in each byte that isn't zero.
std::uint64_t whole_bytes(std::uint64_t bits) {
  for (unsigned shift = 0; shift < 64; shift += 8) {
    if ((bits >> shift & 0xffU) != 0) bits |= std::uint64_t{0xff} << shift;
  }
  return bits;
}

bool is_cuda_address(std::uint64_t word) { return memory_at(word).kind != MemoryKind::pageable; }

/// Code, heap and stack addresses are what leftovers mostly consist of. They have 47 bits on
/// x86-64, and 48 on ARM64.
bool is_host_address(std::uint64_t word) {
  return word >> 48U == 0 && word >> 44U != 0 && !is_cuda_address(word);
}

Weight weigh_struct(const Field& before, const Field& now, const Field* control) {
  Weight weight = Weight::none;
  for (std::size_t at = 0; at < now.bytes.size(); at += sizeof(std::uint64_t)) {
    const std::uint64_t old_word = word_at(before, at);
    const std::uint64_t new_word = word_at(now, at);
    const std::uint64_t noise =
        control != nullptr ? whole_bytes(new_word ^ word_at(*control, at)) : 0;
    const std::uint64_t changed = (old_word ^ new_word) & ~noise;
    if (changed == 0) continue;
    // Padding follows a field, so it doesn't start a word. A struct of one byte may be all padding.
    const bool starts_word = (changed & 0xffU) != 0 && now.bytes.size() > 1;
    const bool likely = (is_cuda_address(old_word) && is_cuda_address(new_word)) ||
                        ((starts_word || now.kind == Field::Kind::library_struct) &&
                         !is_host_address(old_word) && !is_host_address(new_word));
    weight = std::max(weight, likely ? Weight::likely : Weight::possible);
  }
  return weight;
}

Weight weigh(const Field& before, const Field& now, const Field* control) {
  if (before.bytes == now.bytes) return Weight::none;
  if (now.kind == Field::Kind::exact || before.bytes.size() != now.bytes.size()) {
    return Weight::certain;
  }
  return weigh_struct(before, now, control);
}

const Field* matching_field(const Snapshot* control, std::size_t item, std::size_t index,
                            const Field& field) {
  if (control == nullptr || item >= control->items.size()) return nullptr;
  const std::vector<Field>& fields = control->items[item].fields;
  return index < fields.size() && fields[index].bytes.size() == field.bytes.size() ? &fields[index]
                                                                                   : nullptr;
}

std::string name_node(const Snapshot& before, const Snapshot& now, std::size_t index) {
  const std::string& was = before.items[index].label;
  const std::string& is = now.items[index].label;
  return was == is ? text("node {} ({})", index, is)
                   : text("node {} (was {}, is {})", index, was, is);
}

Difference compare_shapes(const Snapshot& before, const Snapshot& now) {
  const std::size_t shared = std::min(before.items.size(), now.items.size());
  if (before.items.size() != now.items.size()) {
    std::size_t first = 0;
    while (first < shared && before.items[first].label == now.items[first].label) ++first;
    const Snapshot& longer = now.items.size() > shared ? now : before;
    return {Weight::certain,
            text("the number of nodes, from {} to {}, starting at node {} ({})",
                 before.items.size(), now.items.size(), first, longer.items[first].label)};
  }
  if (const auto changed = first_changed_setting(before.shape, now.shape)) {
    return {Weight::certain,
            text("{} of {}", to_text(changed->kind), name_node(before, now, changed->node))};
  }
  return {};
}

}  // namespace

Difference compare(const Snapshot& before, const Snapshot& now, const Snapshot* control) {
  Difference worst = compare_shapes(before, now);
  for (std::size_t item = 0; item < now.items.size() && worst.kind != Weight::certain; ++item) {
    const std::vector<Field>& was = before.items[item].fields;
    const std::vector<Field>& is = now.items[item].fields;
    if (was.size() != is.size()) return {Weight::certain, name_node(before, now, item)};
    if (worst.kind == Weight::none && !now.items[item].understood) {
      worst = {Weight::unreadable, name_node(before, now, item)};
    }
    for (std::size_t i = 0; i < is.size(); ++i) {
      const Weight weight = weigh(was[i], is[i], matching_field(control, item, i, is[i]));
      if (weight > worst.kind) {
        worst = {weight, text("{} of {}", is[i].name, name_node(before, now, item))};
      }
    }
  }
  if (worst.kind != Weight::certain && before.shape.topology != now.shape.topology) {
    return {Weight::certain, "the edges between its nodes"};
  }
  return worst;
}

}  // namespace capgraph::detail
