#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <vector>

namespace capgraph::detail {

/// Bytes that need no heap up to `Capacity`.
template <std::size_t Capacity>
class SmallBytes {
 public:
  void append(const void* bytes, std::size_t size) {
    if (overflow_.empty() && used_ + size <= Capacity) {
      if (size > 0) std::memcpy(small_.data() + used_, bytes, size);
      used_ += size;
      return;
    }
    const auto* const first = static_cast<const std::byte*>(bytes);
    if (overflow_.empty()) overflow_.assign(small_.data(), small_.data() + used_);
    overflow_.insert(overflow_.end(), first, first + size);
  }

  [[nodiscard]] std::size_t size() const noexcept {
    return overflow_.empty() ? used_ : overflow_.size();
  }
  [[nodiscard]] std::byte* data() noexcept {
    return overflow_.empty() ? small_.data() : overflow_.data();
  }
  [[nodiscard]] const std::byte* data() const noexcept {
    return overflow_.empty() ? small_.data() : overflow_.data();
  }

 private:
  std::size_t used_ = 0;
  std::array<std::byte, Capacity> small_{};
  std::vector<std::byte> overflow_;
};

}  // namespace capgraph::detail
