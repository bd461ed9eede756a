#include <capgraph/key.hpp>

#include "base/hash.hpp"

namespace capgraph {

std::size_t Key::hash() const noexcept {
  return detail::mix_bytes(reinterpret_cast<std::uintptr_t>(types_), bytes_.data(), bytes_.size());
}

void Key::append(const void* bytes, std::size_t size) { bytes_.append(bytes, size); }

}  // namespace capgraph
