#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <vector>

namespace capgraph::detail {

/// Trivially copyable items that need no heap up to `Capacity`.
template <class T, std::size_t Capacity>
class SmallVector {
 public:
  void append(const void* items, std::size_t count) {
    if (overflow_.empty() && used_ + count <= Capacity) {
      if (count > 0) std::memcpy(small_.data() + used_, items, count * sizeof(T));
      used_ += count;
      return;
    }
    const auto* const first = static_cast<const T*>(items);
    if (overflow_.empty()) overflow_.assign(small_.data(), small_.data() + used_);
    overflow_.insert(overflow_.end(), first, first + count);
  }

  [[nodiscard]] std::size_t size() const noexcept {
    return overflow_.empty() ? used_ : overflow_.size();
  }
  [[nodiscard]] T* data() noexcept { return overflow_.empty() ? small_.data() : overflow_.data(); }
  [[nodiscard]] const T* data() const noexcept {
    return overflow_.empty() ? small_.data() : overflow_.data();
  }
  const T& operator[](std::size_t index) const noexcept { return data()[index]; }

 private:
  std::size_t used_ = 0;
  std::array<T, Capacity> small_{};
  std::vector<T> overflow_;
};

}  // namespace capgraph::detail
