#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace capgraph::detail {

/// Objects that are never destroyed, of which some are active. Visiting those takes no lock, and
/// next to no time for the others. Thread-safe.
template <class T>
class ActiveSet {
 public:
  static constexpr std::size_t capacity = 16'384;

  /// Returns its place, or `capacity` if there is no room. It starts inactive.
  [[nodiscard]] std::size_t add(T& object) noexcept {
    std::size_t place = size_;
    while (place < capacity && !size_.compare_exchange_weak(place, place + 1)) {
    }
    if (place < capacity) objects_[place] = &object;
    return place;
  }

  void activate(std::size_t place) noexcept {
    std::atomic<std::uint64_t>& word = words_[place / bits];
    if ((word & bit_of(place)) == 0) word |= bit_of(place);
  }
  void deactivate(std::size_t place) noexcept { words_[place / bits] &= ~bit_of(place); }

  template <class Visit>
  void for_each_active(Visit visit) const {
    const std::size_t size = size_;
    for (std::size_t first = 0; first < size; first += bits) {
      for (std::uint64_t word = words_[first / bits]; word != 0; word &= word - 1) {
        visit(*objects_[first + static_cast<std::size_t>(__builtin_ctzll(word))]);
      }
    }
  }

  /// For a child process, whose other threads are gone.
  void deactivate_all() noexcept {
    for (std::atomic<std::uint64_t>& word : words_) word = 0;
  }

 private:
  static constexpr std::size_t bits = 64;
  static constexpr std::uint64_t bit_of(std::size_t place) noexcept {
    return std::uint64_t{1} << (place % bits);
  }

  std::atomic<std::size_t> size_{0};
  std::array<std::atomic<std::uint64_t>, capacity / bits> words_{};
  std::array<T*, capacity> objects_{};
};

}  // namespace capgraph::detail
