#include "cache/graph_cache.hpp"

#include "cuda/layer_link.hpp"

#include <algorithm>
#include <unordered_set>

namespace capgraph::detail {
namespace {

std::atomic<std::size_t> byte_limit{256'000'000};
std::atomic<std::size_t> bytes_held{0};
std::atomic<std::uint64_t> clock_ticks{0};

/// Its lock is taken before any cache's.
struct AllCaches {
  std::mutex mutex;
  std::unordered_set<GraphCache*> caches;
};

AllCaches& all() {
  static auto& instance = *new AllCaches;
  return instance;
}

/// The layer's executables get what the regions' leave of the limit.
void share_limit_with_layer() {
  const std::size_t limit = byte_limit;
  if (layer() != nullptr) layer()->set_memory_limit(limit - std::min(limit, bytes_held.load()));
}

}  // namespace

GraphCache::GraphCache() {
  const std::lock_guard lock(all().mutex);
  all().caches.insert(this);
}

GraphCache::~GraphCache() {
  const std::lock_guard lock(all().mutex);
  all().caches.erase(this);
  entries_.for_each([](const Pointer& entry) { bytes_held -= entry->bytes(); });
  if (entries_.size() > 0) share_limit_with_layer();
}

std::uint64_t GraphCache::tick() noexcept {
  return clock_ticks.fetch_add(1, std::memory_order_relaxed);
}

Lease GraphCache::take_locked(const Match& matches) {
  std::optional<Pointer> taken = entries_.take_oldest(
      [&](const Pointer& entry) { return evictable(entry) && matches(*entry); });
  if (!taken) return {};
  bytes_held -= (*taken)->bytes();
  return Lease(std::move(*taken));
}

Lease GraphCache::evict_locked() {
  Lease victim = take_locked([](const Entry&) { return true; });
  if (victim) ++evictions_;
  return victim;
}

Lease GraphCache::take(const Match& matches) {
  const std::lock_guard lock(mutex_);
  return take_locked(matches);
}

Lease GraphCache::make_room(int max_graphs) {
  for (Lease last;;) {
    std::unique_lock lock(mutex_);
    int unpinned = 0;
    entries_.for_each([&](const Pointer& entry) { unpinned += entry->pinned() ? 0 : 1; });
    Lease victim = unpinned >= max_graphs ? evict_locked() : Lease();
    lock.unlock();
    if (!victim) return last;
    last = std::move(victim);
  }
}

bool GraphCache::insert(std::size_t hash, const Lease& entry) {
  const std::size_t limit = byte_limit;
  const std::size_t bytes = entry->bytes();
  if (bytes > limit && !entry->pinned()) return false;
  trim_all(limit - std::min(bytes, limit));
  if (bytes_held + bytes > limit && !entry->pinned()) return false;

  std::unique_lock lock(mutex_);
  entry->last_used = tick();
  entries_.insert(hash, entry.shared());
  bytes_held += bytes;
  lock.unlock();
  share_limit_with_layer();
  return true;
}

std::size_t GraphCache::erase(const Match& matches) {
  std::vector<Pointer> dropped;
  const std::lock_guard lock(mutex_);
  dropped = entries_.take_all([&](const Pointer& entry) { return matches(*entry); });
  for (const Pointer& entry : dropped) bytes_held -= entry->bytes();
  share_limit_with_layer();
  return dropped.size();
}

void GraphCache::add_to(Stats& stats) const {
  const std::lock_guard lock(mutex_);
  stats.evictions += evictions_;
  stats.cached_graphs += entries_.size();
  entries_.for_each([&](const Pointer& entry) { stats.cached_bytes += entry->bytes(); });
}

Lease GraphCache::evict_oldest_anywhere() {
  const std::lock_guard all_lock(all().mutex);
  GraphCache* holder = nullptr;
  std::uint64_t oldest = 0;
  for (GraphCache* cache : all().caches) {
    const std::lock_guard lock(cache->mutex_);
    const Pointer* const entry = cache->entries_.oldest(evictable);
    if (entry != nullptr && (holder == nullptr || (*entry)->last_used < oldest)) {
      holder = cache;
      oldest = (*entry)->last_used;
    }
  }
  if (holder == nullptr) return {};
  const std::lock_guard lock(holder->mutex_);
  return holder->evict_locked();
}

void GraphCache::trim_all(std::size_t bytes) {
  while (bytes_held > bytes && evict_oldest_anywhere()) {
  }
}

std::size_t GraphCache::set_limit(std::size_t bytes) {
  const std::size_t previous = byte_limit.exchange(bytes);
  trim_all(bytes);
  share_limit_with_layer();
  return previous;
}

}  // namespace capgraph::detail
