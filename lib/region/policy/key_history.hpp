#pragma once

#include "base/lru_cache.hpp"
#include "common/backoff.hpp"

#include <memory>

namespace capgraph::detail {

/// How near one key of a region or of an adapter is to being recorded.
struct KeyHistory {
  int warm_ups = 0;
  Backoff failures{};
};

/// The histories of the most recently used keys. Not thread-safe. `History` extends `KeyHistory`
/// with `hash_of(key)`, `is_for(key)` and `may_be_forgotten()`.
template <class History, class KeyRef>
class KeyHistories : public LruCache<std::unique_ptr<History>> {
 public:
  using Pointer = std::unique_ptr<History>;

  History* of(KeyRef key) {
    const Pointer* const found = this->find(
        History::hash_of(key), [&](const Pointer& history) { return history->is_for(key); });
    return found != nullptr ? found->get() : nullptr;
  }

  /// Starts a history for a key that has none. If there are `capacity` already, the oldest goes.
  History& add(KeyRef key, std::size_t capacity) {
    if (this->size() >= capacity) {
      this->take_oldest([](const Pointer& history) { return history->may_be_forgotten(); });
    }
    return *this->insert(History::hash_of(key), std::make_unique<History>(key));
  }
};

}  // namespace capgraph::detail
