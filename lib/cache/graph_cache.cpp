#include "cache/graph_cache.hpp"

#include "analysis/deferred_destroy.hpp"
#include "common/environment.hpp"
#include "cuda/layer_link.hpp"

#include <algorithm>

namespace capgraph::detail {
namespace {

std::atomic<std::size_t>& byte_limit() {
  static std::atomic<std::size_t> limit{environment::memory_limit()};
  return limit;
}

std::atomic<std::size_t> bytes_held{0};
std::atomic<std::uint64_t> clock_ticks{0};

/// The layer's executables get what the regions' leave of the limit, and a sixteenth at least.
void share_limit_with_layer() {
  if (layer() == nullptr) return;
  const std::size_t limit = byte_limit();
  layer()->set_memory_limit(
      std::max(limit - std::min(limit, GraphCache::bytes_in_all()), limit / 16));
}

}  // namespace

GraphCache::PendingKey::PendingKey(GraphCache& cache, const Key& key) : cache_(cache), key_(key) {
  const std::lock_guard lock(cache_.mutex_);
  cache_.pending_.push_back(this);
}

GraphCache::PendingKey::~PendingKey() {
  const std::lock_guard lock(cache_.mutex_);
  cache_.pending_.erase(std::find(cache_.pending_.begin(), cache_.pending_.end(), this));
}

GraphCache::~GraphCache() {
  entries_.for_each([](const Pointer& entry) { bytes_held -= entry->bytes(); });
  if (entries_.size() > 0) share_limit_with_layer();
}

std::uint64_t GraphCache::now() noexcept { return clock_ticks.load(std::memory_order_relaxed); }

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

bool GraphCache::insert(std::size_t hash, const Lease& entry, const PendingKey* pending) {
  const std::size_t bytes = entry->bytes();
  if (bytes_in_all() + bytes > byte_limit() && !entry->pinned()) return false;

  std::unique_lock lock(mutex_);
  if (pending != nullptr && pending->invalidated()) return false;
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

std::size_t GraphCache::invalidate(const Key* key) {
  // First: a recording that is inserted in between is then erased with the others.
  std::unique_lock lock(mutex_);
  for (PendingKey* pending : pending_) {
    if (key == nullptr || pending->key_ == *key) pending->invalidated_ = true;
  }
  lock.unlock();
  return erase([key](const Entry& entry) { return key == nullptr || entry.bound_to(*key); });
}

void GraphCache::add_to(Stats& stats) const {
  const std::lock_guard lock(mutex_);
  stats.evictions += evictions_;
  stats.cached_graphs += entries_.size();
  entries_.for_each([&](const Pointer& entry) { stats.cached_bytes += entry->bytes(); });
}

std::optional<std::uint64_t> GraphCache::oldest_use() const {
  const std::lock_guard lock(mutex_);
  const Pointer* const entry = entries_.oldest(evictable);
  return entry != nullptr ? std::optional((*entry)->last_used) : std::nullopt;
}

Lease GraphCache::evict() {
  const std::lock_guard lock(mutex_);
  return evict_locked();
}

std::size_t GraphCache::bytes_in_all() noexcept { return bytes_held + bytes_awaiting_free(); }
std::size_t GraphCache::limit() noexcept { return byte_limit(); }

std::size_t GraphCache::set_limit(std::size_t bytes) {
  const std::size_t previous = byte_limit().exchange(bytes);
  share_limit_with_layer();
  return previous;
}

}  // namespace capgraph::detail
