#pragma once

#include <cstddef>
#include <list>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

namespace capgraph::detail {

/// Values in order of use, indexed by a hash that several may share. It destroys none of them
/// itself: what leaves is handed back, so that its owner can do that outside a lock.
template <class T>
class LruCache {
 public:
  [[nodiscard]] std::size_t size() const noexcept { return slots_.size(); }

  /// A match, which becomes the most recently used; or null.
  template <class Match>
  T* find(std::size_t hash, Match match) {
    const auto [first, last] = index_.equal_range(hash);
    for (auto it = first; it != last; ++it) {
      if (!match(std::as_const(it->second->value))) continue;
      slots_.splice(slots_.end(), slots_, it->second);
      return &it->second->value;
    }
    return nullptr;
  }

  T& insert(std::size_t hash, T value) {
    std::list<Slot> fresh;
    fresh.push_back({hash, std::move(value)});
    index_.emplace(hash, fresh.begin());
    slots_.splice(slots_.end(), fresh);
    return slots_.back().value;
  }

  /// The least recently used match, or null.
  template <class Match>
  [[nodiscard]] const T* oldest(Match match) const {
    for (const Slot& slot : slots_) {
      if (match(slot.value)) return &slot.value;
    }
    return nullptr;
  }

  template <class Match>
  std::optional<T> take_oldest(Match match) {
    for (auto it = slots_.begin(); it != slots_.end(); ++it) {
      if (match(std::as_const(it->value))) return take(it);
    }
    return std::nullopt;
  }

  template <class Match>
  std::vector<T> take_all(Match match) {
    std::vector<T> taken;
    for (auto it = slots_.begin(); it != slots_.end();) {
      const auto slot = it++;
      if (match(std::as_const(slot->value))) taken.push_back(take(slot));
    }
    return taken;
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (const Slot& slot : slots_) visit(slot.value);
  }

 private:
  struct Slot {
    std::size_t hash;
    T value;
  };
  using Position = typename std::list<Slot>::iterator;

  T take(Position slot) {
    auto it = index_.equal_range(slot->hash).first;
    while (it->second != slot) ++it;
    index_.erase(it);
    T value = std::move(slot->value);
    slots_.erase(slot);
    return value;
  }

  std::list<Slot> slots_;
  std::unordered_multimap<std::size_t, Position> index_;
};

}  // namespace capgraph::detail
