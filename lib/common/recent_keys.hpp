#pragma once

#include "common/hash.hpp"

#include <array>
#include <cstddef>
#include <optional>

namespace capgraph::detail {

/// A set of at most `Size` keys, none of them zero, in which a new one may push an old one out. A
/// key has several places to choose from, since two that had the same one would push each other out
/// on every pass of a loop, and nothing would ever be learnt about either.
/// @tparam Word `std::size_t`, or an atomic one for a set that threads share.
template <std::size_t Size, class Word = std::size_t>
class RecentKeys {
 public:
  /// Its place, which is less than `Size`.
  [[nodiscard]] std::optional<std::size_t> find(std::size_t key) const noexcept {
    return find_among_places_of(key, key);
  }

  /// For a key that it lacks. Returns its place.
  std::size_t add(std::size_t key) noexcept {
    const std::optional<std::size_t> free = find_among_places_of(key, 0);
    const std::size_t place = free ? *free : place_of(key, mix(0, ++displacements_) % choices);
    keys_[place] = key;
    return place;
  }

  void clear() noexcept {
    for (Word& key : keys_) {
      if (key != 0) key = 0;  // An atomic store is slow.
    }
  }

 private:
  static constexpr std::size_t choices = 8;

  static std::size_t place_of(std::size_t key, std::size_t choice) noexcept {
    const std::size_t hash = mix(0, key);
    return ((hash >> 32U) + (choice * (hash >> 48U | 1U))) % Size;
  }

  [[nodiscard]] std::optional<std::size_t> find_among_places_of(std::size_t key,
                                                                std::size_t wanted) const noexcept {
    for (std::size_t choice = 0; choice < choices; ++choice) {
      if (keys_[place_of(key, choice)] == wanted) return place_of(key, choice);
    }
    return std::nullopt;
  }

  std::array<Word, Size> keys_{};
  Word displacements_{0};
};

/// Those keys, each with a value.
template <std::size_t Size, class Value>
class RecentValues {
 public:
  /// Null if it lacks the key.
  [[nodiscard]] Value* find(std::size_t key) noexcept {
    const std::optional<std::size_t> place = keys_.find(key);
    return place ? &values_[*place] : nullptr;
  }

  /// A new key gets a value-initialised value.
  Value& operator[](std::size_t key) noexcept {
    Value* const known = find(key);
    return known != nullptr ? *known : values_[keys_.add(key)] = Value{};
  }

 private:
  RecentKeys<Size> keys_;
  std::array<Value, Size> values_{};
};

}  // namespace capgraph::detail
