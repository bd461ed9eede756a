#include "analysis/deferred_destroy.hpp"

#include "cuda/memory.hpp"

#include <algorithm>
#include <list>
#include <mutex>

namespace capgraph::detail {
namespace {

struct Retired {
  OwnedExec exec;
  std::vector<CUdeviceptr> allocations;

  [[nodiscard]] bool needed() const noexcept {
    return exec.context().needs_cleanup() && any_unfreed(allocations);
  }
};

struct AllRetired {
  std::mutex mutex;
  std::list<Retired> list;
};

AllRetired& all() {
  static auto& instance = *new AllRetired;
  return instance;
}

}  // namespace

bool any_unfreed(const std::vector<CUdeviceptr>& allocations) noexcept {
  return std::any_of(allocations.begin(), allocations.end(), [](CUdeviceptr address) {
    return Memory::at(address).kind != MemoryKind::pageable;
  });
}

void retire(OwnedExec exec, std::vector<CUdeviceptr> allocations) noexcept {
  if (!exec || allocations.empty()) return;
  Retired retired{std::move(exec), std::move(allocations)};
  if (!retired.needed()) return;
  try {
    const std::lock_guard lock(all().mutex);
    all().list.push_back(std::move(retired));
  } catch (const std::bad_alloc&) {
    retired.exec.release();
  }
}

void destroy_retired() noexcept {
  const std::lock_guard lock(all().mutex);
  all().list.remove_if([](const Retired& retired) { return !retired.needed(); });
}

}  // namespace capgraph::detail
