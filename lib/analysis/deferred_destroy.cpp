#include "analysis/deferred_destroy.hpp"

#include "cuda/memory.hpp"

#include <algorithm>
#include <list>
#include <mutex>

namespace capgraph::detail {
namespace {

struct PendingDestroy {
  OwnedExec exec;
  std::vector<CUdeviceptr> allocations;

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
    return Memory::at(address).kind != MemoryKind::pageable;
  });
}

void destroy_once_freed(OwnedExec exec, std::vector<CUdeviceptr> allocations) noexcept {
  if (!exec || allocations.empty()) return;
  PendingDestroy pending{std::move(exec), std::move(allocations)};
  if (!pending.needed()) return;
  try {
    const std::lock_guard lock(all().mutex);
    all().list.push_back(std::move(pending));
  } catch (const std::bad_alloc&) {
    pending.exec.release();
  }
}

void destroy_freed_executables() noexcept {
  const std::lock_guard lock(all().mutex);
  all().list.remove_if([](const PendingDestroy& pending) { return !pending.needed(); });
}

}  // namespace capgraph::detail
