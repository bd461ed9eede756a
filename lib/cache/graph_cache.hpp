#pragma once

#include "base/lru_cache.hpp"
#include "cache/entry.hpp"

#include <capgraph/stats.hpp>

#include <functional>
#include <mutex>

namespace capgraph::detail {

/// One region's executables, under its own bound and the process-wide one. Thread-safe.
///
/// No executable is destroyed under the lock, and a leased one is never evicted.
class GraphCache {
 public:
  using Match = std::function<bool(const Entry&)>;

  GraphCache();
  GraphCache(const GraphCache&) = delete;
  GraphCache& operator=(const GraphCache&) = delete;
  ~GraphCache();

  /// Leases a match that nobody is using.
  template <class Matches>
  Lease find(std::size_t hash, Matches matches) {
    const std::lock_guard lock(mutex_);
    const Pointer* const found = entries_.find(
        hash, [&](const Pointer& entry) { return idle(*entry) && matches(std::as_const(*entry)); });
    if (found == nullptr) return {};
    (*found)->last_used = tick();
    return Lease(*found);
  }

  /// Whether the key has an entry that matches, on any stream and leased or not.
  template <class Matches>
  [[nodiscard]] bool has(const Key& key, Matches matches) const {
    const std::lock_guard lock(mutex_);
    return entries_.oldest([&](const Pointer& entry) {
      return entry->bound_to(key) && matches(std::as_const(*entry));
    }) != nullptr;
  }

  /// Takes out the least recently used match that is neither leased nor pinned.
  Lease take(const Match& matches);

  /// Evicts until there is room for one more, and returns the last to go, for reuse.
  Lease make_room(int max_graphs);

  /// Evicts from any region to stay under the process-wide limit.
  /// @returns false, and keeps nothing, if there still isn't room and the entry isn't pinned.
  bool insert(std::size_t hash, const Lease& entry);

  /// Leased and pinned ones too.
  /// @returns how many.
  std::size_t erase(const Match& matches);

  void add_to(Stats& stats) const;

  /// Evicts from all regions, least recently used first, until they hold at most `bytes`.
  static void trim_all(std::size_t bytes);
  static std::size_t set_limit(std::size_t bytes);

 private:
  using Pointer = std::shared_ptr<Entry>;

  static bool idle(const Entry& entry) { return !entry.leased.load(std::memory_order_acquire); }
  static bool evictable(const Pointer& entry) { return idle(*entry) && !entry->pinned(); }
  static std::uint64_t tick() noexcept;
  static Lease evict_oldest_anywhere();

  Lease take_locked(const Match& matches);
  Lease evict_locked();

  mutable std::mutex mutex_;
  LruCache<Pointer> entries_;
  std::uint64_t evictions_ = 0;
};

}  // namespace capgraph::detail
