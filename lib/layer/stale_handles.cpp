#include "layer/stale_handles.hpp"

#include "layer/lazy_loading.hpp"
#include "layer/streams.hpp"
#include "layer/threads.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

namespace capgraph::detail {
namespace {

using Hook = CallRule::Hook;

/// The driver doesn't tell a kernel's cache configuration, so the last one that was set is kept.
struct CacheConfigs {
  std::mutex mutex;
  std::map<std::pair<const void*, CUdevice>, int> by_handle;
};

CacheConfigs& cache_configs() {
  static auto& instance = *new CacheConfigs;
  return instance;
}

void forget_cache_configs() {
  const std::lock_guard lock(cache_configs().mutex);
  cache_configs().by_handle.clear();
}

/// How often each device's primary context is retained, at least. Other devices count as 0.
std::atomic<int>* retains_of(CUdevice device) {
  static std::array<std::atomic<int>, 64> counts{};
  const auto index = static_cast<std::size_t>(device);
  return index < counts.size() ? &counts[index] : nullptr;
}

bool any_launch(const LaunchKind& /*kind*/, const KnownLaunch& /*known*/) { return true; }

void forget(const LaunchMatch& matches) {
  const std::vector<CUfunction> functions = forget_launches(matches);
  if (functions.empty()) return;
  drop_executables_if([&](const SegmentGraph& graph) {
    return std::any_of(functions.begin(), functions.end(),
                       [&](CUfunction function) { return graph.may_name(function); });
  });
}

/// Forgets before the call, while the handles are valid, and again after it, in case another
/// thread launched in between.
Outcome forward_forgetting(const DriverCall& call, int words, const LaunchMatch& matches,
                           void (*action)(const LaunchMatch&) = forget) {
  action(matches);
  const CUresult status = call.forward(words);
  action(matches);
  return DriverCall::answer(status);
}

/// A kernel may be launched by its `CUkernel` and changed by its `CUfunction`, or the reverse.
LaunchMatch launches_of(const void* handle, bool is_kernel) {
  return [=](const LaunchKind& kind, const KnownLaunch& known) {
    return kind.handle == handle || known.function == handle ||
           (is_kernel && kind.handle == known.function);
  };
}

bool keeps_value(const DriverCall& call, bool is_kernel) {
  if (!driver_is_usable()) return false;
  const InsideLayer inside;
  int now = 0;
  const CUresult status =
      is_kernel ? real_driver().kernel_get_attribute(&now, call.argument<CUfunction_attribute>(0),
                                                     call.argument<CUkernel>(2),
                                                     call.argument<CUdevice>(3))
                : real_driver().func_get_attribute(&now, call.argument<CUfunction_attribute>(1),
                                                   call.argument<CUfunction>(0));
  return status == CUDA_SUCCESS && now == call.argument<int>(is_kernel ? 1 : 2);
}

}  // namespace

Outcome handle_attribute_change(const DriverCall& call) {
  const bool is_kernel = call.rule().hook == Hook::kernel_attribute;
  // Many libraries set the same limit before every launch.
  if (first_tape() == nullptr || keeps_value(call, is_kernel)) return call.pass();
  send_all(call.name());
  // This limit only decides which launches are legal, and a node is patched to match its launch.
  const bool is_limit = call.argument<CUfunction_attribute>(is_kernel ? 0 : 1) ==
                        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  return forward_forgetting(call, 4,
                            launches_of(call.argument<const void*>(is_kernel ? 2 : 0), is_kernel),
                            is_limit ? doubt_launches : forget);
}

Outcome handle_cache_config(const DriverCall& call) {
  if (first_tape() == nullptr) return call.pass();
  const bool is_kernel = call.rule().name == "cuKernelSetCacheConfig";
  const auto* const handle = call.argument<const void*>(0);
  const int config = call.argument<int>(1);
  std::unique_lock lock(cache_configs().mutex);
  const auto [entry, is_new] = cache_configs().by_handle.try_emplace(
      {handle, is_kernel ? call.argument<CUdevice>(2) : -1}, config);
  if (!is_new && std::exchange(entry->second, config) == config) return call.pass();
  lock.unlock();
  send_all(call.name());
  return forward_forgetting(call, 3, launches_of(handle, is_kernel));
}

Outcome handle_context_setting(const DriverCall& call) {
  return forward_forgetting(call, 2, any_launch);
}

Outcome handle_unload(const DriverCall& call) {
  forget_uses();
  forget_cache_configs();
  const auto* const unloaded = call.argument<const void*>(0);
  const bool is_library = call.rule().hook == Hook::library_unload;
  return forward_forgetting(call, 1, [&](const LaunchKind&, const KnownLaunch& known) {
    return is_library ? known.library == unloaded || known.library == nullptr
                      : known.module == unloaded;
  });
}

Outcome handle_context_retain(const DriverCall& call) {
  const CUresult status = call.forward(2);
  std::atomic<int>* const retains = retains_of(call.argument<CUdevice>(1));
  if (status == CUDA_SUCCESS && retains != nullptr) ++*retains;
  return DriverCall::answer(status);
}

Outcome handle_context_release(const DriverCall& call) {
  if (std::atomic<int>* const retains = retains_of(call.argument<CUdevice>(0))) {
    int count = *retains;
    while (count > 0 && !retains->compare_exchange_weak(count, count - 1)) {
    }
    if (count > 1) return call.pass();
  }
  return handle_context_end(call);
}

Outcome handle_context_end(const DriverCall& call) {
  send_all(call.name());
  forget_uses();
  forget_cache_configs();
  // The call may end another context than theirs, or none, so other threads may still be launching.
  const std::vector<std::shared_ptr<StreamState>> streams = close_all_streams();
  send_all(call.name());
  for (const auto& stream : streams) stream->release();
  return forward_forgetting(call, 1, any_launch);
}

}  // namespace capgraph::detail
