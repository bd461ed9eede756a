#include "layer/hold/known_launches.hpp"

#include "common/hash.hpp"
#include "common/kernel_info.hpp"
#include "layer/driver/real_driver.hpp"
#include "layer/process/library_checks.hpp"
#include "layer/send/precedence.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <set>
#include <unordered_map>

namespace capgraph::detail {
namespace {

static_assert(std::has_unique_object_representations_v<LaunchKind>);

// Past this many, new kinds of launch go straight to the driver.
constexpr std::size_t most_kinds = 1U << 16U;

struct KindHash {
  std::size_t operator()(const LaunchKind& kind) const noexcept {
    return mix_bytes(0, &kind, sizeof kind);
  }
};

using Launches = std::unordered_map<LaunchKind, KnownLaunch, KindHash>;
using Entry = Launches::value_type;

struct Register {
  std::mutex mutex;
  Launches launches;
  /// By `index_keys`. A set of pairs, so that removing one of a kernel's many kinds is quick.
  std::set<std::pair<const void*, Entry*>> by_handle;
  std::set<std::vector<std::uint32_t>> size_lists;  ///< Kept for good, since tapes point to them.
};

Register& known_register() {
  static auto& instance = *new Register;
  return instance;
}

/// Grows whenever something is forgotten, which empties every thread's view.
std::atomic<std::uint64_t> generation{1};

std::uint64_t count_blocks(dim3 grid) { return std::uint64_t{grid.x} * grid.y * grid.z; }

bool divides(dim3 cluster, dim3 grid) {
  return cluster.x == 0 || (cluster.y != 0 && cluster.z != 0 && grid.x % cluster.x == 0 &&
                            grid.y % cluster.y == 0 && grid.z % cluster.z == 0);
}

const char* why_never_held(CUmodule module, std::size_t argument_bytes) {
  // Copying, comparing and patching them takes longer than a launch.
  if (argument_bytes > 4096) return "a kernel with over 4 kB of arguments";
  // What follows a graph doesn't wait for kernels that its last node launches.
  return has_device_runtime(real_driver(), module) ? "a kernel that may launch kernels" : nullptr;
}

std::optional<KnownLaunch> describe(const LaunchKind& kind, std::vector<std::uint32_t>& sizes) {
  const LayerDriver& cuda = real_driver();
  const Precedence precedence;
  KnownLaunch known;
  // A launch takes either kind of handle, and only trying tells them apart.
  auto* const kernel = static_cast<CUkernel>(const_cast<void*>(kind.handle));
  if (cuda.kernel_get_function(&known.function, kernel) != CUDA_SUCCESS) {
    known.function = reinterpret_cast<CUfunction>(kernel);
  } else if (cuda.kernel_get_library != nullptr) {
    cuda.kernel_get_library(&known.library, kernel);
  }
  std::vector<ParameterInfo> parameters;
  if (cuda.ctx_get_device(&known.device) != CUDA_SUCCESS ||
      cuda.func_get_module(&known.module, known.function) != CUDA_SUCCESS ||
      read_required_cluster(real_driver(), known.function, known.required_cluster) !=
          CUDA_SUCCESS ||
      (kind.packed_bytes == LaunchKind::unpacked &&
       read_parameters(real_driver(), known.function, parameters) != CUDA_SUCCESS)) {
    return std::nullopt;
  }
  const std::size_t bytes =
      parameters.empty() ? 0 : parameters.back().offset + parameters.back().size;
  known.never_held = why_never_held(
      known.module, kind.packed_bytes == LaunchKind::unpacked ? bytes : kind.packed_bytes);
  for (const ParameterInfo& parameter : parameters) {
    sizes.push_back(static_cast<std::uint32_t>(parameter.size));
  }
  // NCCL may be linked into another library, and then only its kernels give it away.
  if (const char* name = nullptr; cuda.func_get_name(&name, known.function) == CUDA_SUCCESS &&
                                  name != nullptr &&
                                  (std::strstr(name, "ncclDevKernel") != nullptr ||
                                   std::strstr(name, "ncclKernel") != nullptr)) {
    note_nccl();
  }
  known.count = static_cast<std::uint32_t>(sizes.size());
  return known;
}

/// Its function, and its kernel. Null stands for the kernel of a launch that named none.
std::array<const void*, 2> index_keys(const Entry& entry) {
  const void* const function = entry.second.function;
  return {function, entry.first.handle != function ? entry.first.handle : nullptr};
}

std::vector<Entry*> find_matches(Register& all, const LaunchMatch& matches) {
  std::vector<Entry*> found;
  const auto consider = [&](Entry& entry) {
    if (matches.test(entry.first, entry.second)) found.push_back(&entry);
  };
  const auto consider_all_of = [&](const void* key) {
    for (auto it = all.by_handle.lower_bound({key, nullptr});
         it != all.by_handle.end() && it->first == key; ++it) {
      consider(*it->second);
    }
  };
  if (matches.handle == nullptr) {
    std::for_each(all.launches.begin(), all.launches.end(), consider);
  } else {
    consider_all_of(matches.handle);
    if (matches.is_kernel) consider_all_of(nullptr);
  }
  // A kernel's handle may be passed as a function's, and then an entry is under both keys.
  std::sort(found.begin(), found.end(), std::less<>());
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

void erase(Register& all, Entry& entry) {
  for (const void* const key : index_keys(entry)) all.by_handle.erase({key, &entry});
  all.launches.erase(all.launches.find(entry.first));
}

void widen(KnownLaunch& known, const KernelLaunch& launch) {
  known.most_shared_bytes = std::max(known.most_shared_bytes, launch.shared_bytes);
  known.most_blocks = std::max(known.most_blocks, count_blocks(launch.grid));
}

}  // namespace

bool KnownLaunch::covers(const KernelLaunch& launch) const noexcept {
  const dim3 grid = launch.grid;
  if (grid.x - 1 >= INT32_MAX || grid.y - 1 >= UINT16_MAX || grid.z - 1 >= UINT16_MAX ||
      launch.shared_bytes > most_shared_bytes || most_blocks == 0) {
    return false;
  }
  // A cooperative grid must fit on the card all at once.
  if (launch.attributes.has(CU_LAUNCH_ATTRIBUTE_COOPERATIVE) && count_blocks(grid) > most_blocks) {
    return false;
  }
  return divides(required_cluster, grid) && divides(launch.attributes.cluster(), grid);
}

std::size_t KnownLaunches::slot_of(const KernelLaunch& launch) noexcept {
  return mix(reinterpret_cast<std::uintptr_t>(launch.kernel.handle), launch.block.x) % slot_count;
}

bool KnownLaunches::count_and_tell_if_rare(const KernelLaunch& launch) noexcept {
  constexpr unsigned char launches_of_a_loop = 32;
  unsigned char& uses = uses_[slot_of(launch)];
  if (uses < launches_of_a_loop) ++uses;
  return uses < launches_of_a_loop;
}

const KnownLaunch* KnownLaunches::find(const LaunchKind& kind, const KernelLaunch& launch) {
  slots_.resize(slot_count);
  Slot& slot = slots_[slot_of(launch)];
  if (slot.generation == generation.load(std::memory_order_acquire) && slot.kind == kind &&
      slot.known.covers(launch)) {
    return &slot.known;
  }
  const std::lock_guard lock(known_register().mutex);
  const auto found = known_register().launches.find(kind);
  if (found == known_register().launches.end()) return nullptr;
  slot = {generation, kind, found->second};
  return slot.known.covers(launch) ? &slot.known : nullptr;
}

void learn_launch(const LaunchKind& kind, const KernelLaunch& launch) noexcept {
  try {
    Register& all = known_register();
    std::unique_lock lock(all.mutex);
    if (const auto found = all.launches.find(kind); found != all.launches.end()) {
      KnownLaunch& known = found->second;
      // Blocks and shared memory trade off in a cooperative launch, so only this pair is proven.
      if (launch.attributes.has(CU_LAUNCH_ATTRIBUTE_COOPERATIVE)) {
        known.most_shared_bytes = 0;
        known.most_blocks = 0;
      }
      return widen(known, launch);
    }
    if (all.launches.size() >= most_kinds) return;
    lock.unlock();

    const NoCancellation no_cancellation;
    const InsideLayer inside;
    std::vector<std::uint32_t> sizes;
    std::optional<KnownLaunch> known = describe(kind, sizes);
    if (!known) return;
    widen(*known, launch);
    sizes.push_back(0);  // So that even an empty list has an address.
    lock.lock();
    known->sizes = all.size_lists.insert(std::move(sizes)).first->data();
    const auto [entry, is_new] = all.launches.emplace(kind, *known);
    try {
      for (const void* const key : index_keys(*entry)) all.by_handle.emplace(key, &*entry);
    } catch (const std::bad_alloc&) {
      if (is_new) erase(all, *entry);
    }
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it just isn't held next time.
  }
}

StaleLaunches limit_shared_memory(const LaunchMatch& matches, std::uint32_t bytes) {
  Register& all = known_register();
  const std::lock_guard lock(all.mutex);
  StaleLaunches stale;
  for (Entry* const entry : find_matches(all, matches)) {
    if (entry->second.most_shared_bytes <= bytes) continue;
    ++generation;
    entry->second.most_shared_bytes = bytes;
    stale.devices |= DeviceSet(entry->second.device);
  }
  return stale;
}

StaleLaunches forget_launches(const LaunchMatch& matches) {
  Register& all = known_register();
  const std::lock_guard lock(all.mutex);
  StaleLaunches stale;
  for (Entry* const entry : find_matches(all, matches)) {
    ++generation;
    stale.devices |= DeviceSet(entry->second.device);
    stale.functions.push_back(entry->second.function);
    erase(all, *entry);
  }
  return stale;
}

}  // namespace capgraph::detail
