#pragma once

#include <capgraph/place.hpp>

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <vector>

namespace capgraph {

/// A few sizes to round all others up to, so that a keyed region needs a graph for each of those.
class Buckets {
 public:
  /// In any order. @throws Error if there are none, or one is 0.
  explicit Buckets(std::vector<std::size_t> sizes, Place place = Place::here());
  Buckets(std::initializer_list<std::size_t> sizes, Place place = Place::here())
      : Buckets(std::vector<std::size_t>(sizes), place) {}

  /// 1, 2, 4, ..., up to the first that holds `largest`.
  [[nodiscard]] static Buckets powers_of_two(std::size_t largest, Place place = Place::here());

  /// The smallest bucket that holds `size`; empty past the last.
  [[nodiscard]] std::optional<std::size_t> find(std::size_t size) const noexcept;

  /// The same. @throws Error past the last.
  [[nodiscard]] std::size_t round_up(std::size_t size, Place place = Place::here()) const;

  /// Ascending.
  [[nodiscard]] auto begin() const noexcept { return sizes_.begin(); }
  [[nodiscard]] auto end() const noexcept { return sizes_.end(); }

 private:
  std::vector<std::size_t> sizes_;
};

}  // namespace capgraph
