#include "analysis/deferred_destroy.hpp"

#include "cuda/memory.hpp"

#include <algorithm>
#include <atomic>
#include <list>
#include <mutex>

namespace capgraph::detail {
namespace {

std::atomic<std::size_t> bytes_pending{0};

struct PendingDestroy {
  OwnedExec exec;
  std::vector<CUdeviceptr> allocations;
  std::size_t bytes;

  [[nodiscard]] bool needed() const noexcept {
    return exec.context().needs_cleanup() && any_unfreed(allocations);
  }
};

struct AllPending {
  std::mutex mutex;
  std::list<PendingDestroy> list;
};

AllPending& all() {
  static auto& instance = *new AllPending;
  return instance;
}

}  // namespace

bool any_unfreed(const std::vector<CUdeviceptr>& allocations) noexcept {
  return std::any_of(allocations.begin(), allocations.end(), [](CUdeviceptr address) {
    return memory_at(address).kind != MemoryKind::pageable;
  });
}

void destroy_once_freed(OwnedExec exec, std::vector<CUdeviceptr> allocations,
                        std::size_t bytes) noexcept {
  if (!exec || allocations.empty()) return;
  PendingDestroy pending{std::move(exec), std::move(allocations), bytes};
  if (!pending.needed()) return;
  try {
    const std::lock_guard lock(all().mutex);
    all().list.push_back(std::move(pending));
    bytes_pending += bytes;
  } catch (const std::bad_alloc&) {
    pending.exec.release();
  }
}

void destroy_freed_executables() noexcept {
  const std::lock_guard lock(all().mutex);
  all().list.remove_if([](const PendingDestroy& pending) {
    if (pending.needed()) return false;
    bytes_pending -= pending.bytes;
    return true;
  });
}

std::size_t bytes_awaiting_free() noexcept { return bytes_pending.load(std::memory_order_relaxed); }

}  // namespace capgraph::detail
