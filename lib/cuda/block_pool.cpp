#include "cuda/block_pool.hpp"

#include "common/wait_until.hpp"
#include "cuda/check.hpp"
#include "cuda/lifetime.hpp"
#include "cuda/memory.hpp"
#include "cuda/per_context.hpp"

#include <algorithm>
#include <utility>

namespace capgraph::detail {
namespace {

constexpr std::size_t smallest_block = 256;
constexpr std::size_t largest_block = std::size_t{1} << 48U;
constexpr std::size_t smallest_slab = std::size_t{1} << 20U;

constexpr std::size_t bytes_kept = std::size_t{32} << 20U;
constexpr std::chrono::milliseconds trim_period{1000};

/// A power of two, or for a block that is a whole slab, a multiple of a sixteenth of one.
std::size_t block_size_for(std::size_t bytes) {
  std::size_t power = smallest_block;
  while (power < bytes) power *= 2;
  if (power <= smallest_slab) return power;
  const std::size_t step = power / 16;
  return (bytes + step - 1) / step * step;
}

}  // namespace

BlockPool& BlockPool::of(const Context& context, Kind kind) {
  struct Both {
    explicit Both(const Context& owner)
        : pinned(owner, Kind::pinned), device(owner, Kind::device) {}
    BlockPool pinned;
    BlockPool device;
  };
  Both& both = per_context<Both>(context, context);
  return kind == Kind::pinned ? both.pinned : both.device;
}

BlockPool::Block BlockPool::take(std::size_t bytes, Place place) {
  if (bytes > largest_block) {
    call_failed(cudaErrorMemoryAllocation, "allocating a staging buffer", place);
  }
  const std::size_t block_bytes = block_size_for(bytes);

  collect_finished(2);
  std::unique_lock lock(mutex_);
  SizeClass& blocks = classes_[block_bytes];
  while (blocks.free.empty()) {
    lock.unlock();
    grow(block_bytes, place);
    lock.lock();
  }
  void* const address = blocks.free.back();
  blocks.free.pop_back();
  blocks.idle = std::min(blocks.idle, blocks.free.size());
  lock.unlock();
  return {address, [this, &blocks](void* block) {
            const std::lock_guard guard(mutex_);
            blocks.free.push_back(block);
          }};
}

void BlockPool::grow(std::size_t block_bytes, Place place) {
  const std::size_t bytes = std::max(block_bytes, smallest_slab);
  const ContextScope scope(context_);
  const RelaxedScope relaxed;
  void* memory = nullptr;
  if (kind_ == Kind::pinned) {
    check(driver().mem_host_alloc(&memory, bytes, CU_MEMHOSTALLOC_PORTABLE), "cudaMallocHost",
          place);
  } else {
    CUdeviceptr address = 0;
    check(driver().mem_alloc(&address, bytes), "cudaMalloc", place);
    memory = to_pointer(address);
  }
  auto* const begin = static_cast<std::byte*>(memory);
  {
    const std::lock_guard lock(mutex_);
    slabs_[begin] = bytes;
    if (block_bytes == bytes) large_bytes_ += bytes;
    std::vector<void*>& free = classes_[block_bytes].free;
    for (std::size_t at = 0; at < bytes; at += block_bytes) free.push_back(begin + at);
  }
  trim_later();
}

void BlockPool::trim_later() {
  {
    const std::lock_guard lock(mutex_);
    if (large_bytes_ <= bytes_kept || std::exchange(trim_is_due_, true)) return;
  }
  call_later([this] { trim(); }, context_, trim_period);
}

// On the library's own thread, since freeing waits for the whole device.
void BlockPool::trim() noexcept try {
  if (!context_.needs_cleanup()) return;
  collect_finished(SIZE_MAX);
  std::vector<void*> unwanted;
  {
    const std::lock_guard lock(mutex_);
    trim_is_due_ = false;
    for (auto it = classes_.rbegin(); it != classes_.rend() && it->first >= smallest_slab; ++it) {
      auto& [bytes, blocks] = *it;
      for (; blocks.idle > 0 && large_bytes_ > bytes_kept; --blocks.idle) {
        unwanted.push_back(blocks.free.front());
        blocks.free.erase(blocks.free.begin());
        slabs_.erase(unwanted.back());
        large_bytes_ -= bytes;
      }
      blocks.idle = blocks.free.size();
    }
  }
  for (void* block : unwanted) {
    kind_ == Kind::pinned ? driver().mem_free_host(block) : driver().mem_free(to_address(block));
  }
  trim_later();
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the memory only stays pooled.
}

void BlockPool::hold_in_stream(CUstream stream, Block block, std::size_t bytes, Place place) {
  const std::lock_guard lock(held_mutex_);
  const ContextScope scope(context_);
  if (spare_events_.empty()) {
    CUevent event = nullptr;
    check(driver().event_create(&event, CU_EVENT_DISABLE_TIMING), "cudaEventCreate", place);
    spare_events_.push_back(event);
  }
  check(driver().event_record(spare_events_.back(), stream, 0), "cudaEventRecord", place);
  held_.push_back({std::move(block), spare_events_.back(), stream, bytes});
  held_bytes_ += bytes;
  spare_events_.pop_back();
}

void BlockPool::wait_for_room(CUstream stream, std::size_t bytes) {
  const auto has_room = [&] {
    const std::lock_guard lock(held_mutex_);
    if (held_bytes_ <= bytes) return true;
    std::size_t its_own = 0;
    for (const Held& held : held_) its_own += held.stream == stream ? held.bytes : 0;
    return its_own <= bytes;
  };
  if (has_room()) return;
  wait_until([&] {
    collect_finished(2);
    return has_room();
  });
}

void BlockPool::collect_finished(std::size_t most_unfinished) {
  const std::lock_guard lock(held_mutex_);
  if (held_.empty()) return;
  const RelaxedScope relaxed;
  // An unfinished block goes to the back, so that one stalled stream doesn't hide the others'.
  for (std::size_t left = std::min(most_unfinished, held_.size()); left > 0 && !held_.empty();
       held_.pop_front()) {
    Held& oldest = held_.front();
    if (driver().event_query(oldest.done) == CUDA_SUCCESS) {
      spare_events_.push_back(oldest.done);
      held_bytes_ -= oldest.bytes;
    } else {
      held_.push_back(std::move(oldest));
      --left;
    }
  }
}

bool BlockPool::contains(const void* address) const {
  const std::lock_guard lock(mutex_);
  const auto next = slabs_.upper_bound(address);
  if (next == slabs_.begin()) return false;
  const auto& [begin, bytes] = *std::prev(next);
  return AddressRange{to_address(begin), bytes}.contains(to_address(address));
}

}  // namespace capgraph::detail
