#include "cuda/block_pool.hpp"

#include "cuda/check.hpp"
#include "cuda/memory.hpp"
#include "cuda/per_context.hpp"

#include <algorithm>

namespace capgraph::detail {
namespace {

constexpr unsigned smallest_class = 8;
constexpr unsigned largest_class = 48;
constexpr std::size_t smallest_slab = std::size_t{1} << 20U;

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
  if (bytes > std::size_t{1} << largest_class) {
    call_failed(cudaErrorMemoryAllocation, "allocating a staging buffer", place);
  }
  unsigned size_class = smallest_class;
  while (std::size_t{1} << size_class < bytes) ++size_class;
  collect_finished();

  std::unique_lock lock(mutex_);
  while (free_[size_class].empty()) {
    lock.unlock();
    grow(size_class, place);
    lock.lock();
  }
  void* const address = free_[size_class].back();
  free_[size_class].pop_back();
  lock.unlock();
  return {address, [this, size_class](void* block) {
            const std::lock_guard guard(mutex_);
            free_[size_class].push_back(block);
          }};
}

void BlockPool::grow(unsigned size_class, Place place) {
  const std::size_t block_bytes = std::size_t{1} << size_class;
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
  const std::lock_guard lock(mutex_);
  slabs_.push_back({begin, bytes});
  for (std::size_t at = 0; at < bytes; at += block_bytes) free_[size_class].push_back(begin + at);
}

void BlockPool::hold_in_stream(CUstream stream, Block block, Place place) {
  const std::lock_guard lock(held_mutex_);
  const ContextScope scope(context_);
  if (spare_events_.empty()) {
    CUevent event = nullptr;
    check(driver().event_create(&event, CU_EVENT_DISABLE_TIMING), "cudaEventCreate", place);
    spare_events_.push_back(event);
  }
  check(driver().event_record(spare_events_.back(), stream, 0), "cudaEventRecord", place);
  held_.push_back({std::move(block), spare_events_.back()});
  spare_events_.pop_back();
}

void BlockPool::collect_finished() {
  const std::lock_guard lock(held_mutex_);
  if (held_.empty()) return;
  const RelaxedScope relaxed;
  // An unfinished block goes to the back, so that one stalled stream doesn't hide the others'.
  for (int unfinished = 0; unfinished < 2 && !held_.empty(); held_.pop_front()) {
    Held& oldest = held_.front();
    if (driver().event_query(oldest.done) == CUDA_SUCCESS) {
      spare_events_.push_back(oldest.done);
    } else {
      held_.push_back(std::move(oldest));
      ++unfinished;
    }
  }
}

bool BlockPool::contains(const void* address) const {
  const std::lock_guard lock(mutex_);
  return std::any_of(slabs_.begin(), slabs_.end(), [&](const Slab& slab) {
    return to_address(address) - to_address(slab.begin) < slab.bytes;
  });
}

}  // namespace capgraph::detail
