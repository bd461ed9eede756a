#include <capgraph/key.hpp>

#include "policy/hash.hpp"

namespace capgraph {

std::size_t Key::hash() const noexcept {
  return detail::mix_bytes(reinterpret_cast<std::uintptr_t>(types_), data(), size_);
}

void Key::append(const void* bytes, std::size_t size) {
  const auto* const first = static_cast<const std::byte*>(bytes);
  if (size_ + size <= small_.size()) {
    std::copy_n(first, size, small_.data() + size_);
  } else {
    if (overflow_.empty()) overflow_.assign(small_.data(), small_.data() + size_);
    overflow_.insert(overflow_.end(), first, first + size);
  }
  size_ += size;
}

}  // namespace capgraph
