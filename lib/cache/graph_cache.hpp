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

  /// Held while a key's body is recorded. What it records may be stale if the key is invalidated
  /// meanwhile, so it is then left out of the cache.
  class PendingKey {
   public:
    PendingKey(GraphCache& cache, const Key& key);
    PendingKey(const PendingKey&) = delete;
    PendingKey& operator=(const PendingKey&) = delete;
    ~PendingKey();

    [[nodiscard]] bool invalidated() const noexcept { return invalidated_; }

   private:
    friend class GraphCache;
    GraphCache& cache_;
    const Key& key_;
    std::atomic<bool> invalidated_{false};
  };

  GraphCache() = default;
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

  /// @returns false, and keeps nothing, if `pending` was invalidated, or if the entry isn't pinned
  ///   and would take all caches together past their limit.
  bool insert(std::size_t hash, const Lease& entry, const PendingKey* pending);

  /// Leased and pinned ones too.
  /// @returns how many.
  std::size_t erase(const Match& matches);

  /// Erases a key's entries, or for null all entries, and what is being recorded for them.
  std::size_t invalidate(const Key* key);

  void add_to(Stats& stats) const;

  /// When the entry that `evict` would take was last used, by a clock that all caches share.
  [[nodiscard]] std::optional<std::uint64_t> oldest_use() const;
  Lease evict();

  /// By that clock, later than every use so far.
  [[nodiscard]] static std::uint64_t now() noexcept;

  /// With what the executables hold that wait for an allocation to be freed.
  [[nodiscard]] static std::size_t bytes_in_all() noexcept;
  [[nodiscard]] static std::size_t limit() noexcept;
  /// It evicts nothing.
  /// @returns the previous limit.
  static std::size_t set_limit(std::size_t bytes);

 private:
  using Pointer = std::shared_ptr<Entry>;

  static bool idle(const Entry& entry) { return !entry.leased.load(std::memory_order_acquire); }
  static bool evictable(const Pointer& entry) { return idle(*entry) && !entry->pinned(); }
  static std::uint64_t tick() noexcept;

  Lease take_locked(const Match& matches);
  Lease evict_locked();

  mutable std::mutex mutex_;
  LruCache<Pointer> entries_;
  std::vector<PendingKey*> pending_;
  std::uint64_t evictions_ = 0;
};

}  // namespace capgraph::detail
