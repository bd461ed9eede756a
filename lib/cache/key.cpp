#include <capgraph/key.hpp>

#include "common/hash.hpp"
#include "cuda/memory.hpp"

namespace capgraph {

std::size_t Key::hash() const noexcept {
  return detail::mix_bytes(reinterpret_cast<std::uintptr_t>(types_), bytes_.data(), bytes_.size());
}

void Key::add_string_or_address(const char* text) {
  const bool is_string = text != nullptr && !detail::only_device_reads(text);
  add(is_string);
  is_string ? add_string(text) : add(static_cast<const void*>(text));
}

void Key::append(const void* bytes, std::size_t size) { bytes_.append(bytes, size); }

}  // namespace capgraph
