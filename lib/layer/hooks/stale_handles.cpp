#include "layer/hooks/stale_handles.hpp"

#include "layer/hold/sending.hpp"
#include "layer/hold/threads.hpp"
#include "layer/hooks/lazy_loading.hpp"
#include "layer/send/streams.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

namespace capgraph::detail {
namespace {

/// The driver doesn't tell a kernel's cache configuration, so the last one that was set is kept.
struct CacheConfigs {
  std::mutex mutex;
  std::map<std::pair<const void*, CUdevice>, CUfunc_cache> by_handle;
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

using Forget = StaleLaunches (*)(const LaunchMatch&);

/// Sends and forgets before the call, while the handles are valid, and again after it, in case
/// another thread launched in between.
Outcome forward_forgetting(const DriverCall& call, const LaunchMatch& matches,
                           Forget forget = forget_launches) {
  const auto send_and_forget = [&] {
    const StaleLaunches stale = forget(matches);
    send_for_devices(call.name(), stale.devices);
    if (stale.functions.empty()) return;
    drop_executables_if(stale.devices, [&](const SegmentGraph& graph) {
      return std::any_of(stale.functions.begin(), stale.functions.end(),
                         [&](CUfunction function) { return graph.may_name(function); });
    });
  };
  send_and_forget();
  const CUresult status = call.forward();
  send_and_forget();
  return DriverCall::answer(status);
}

/// A kernel may be launched by its `CUkernel` and changed by its `CUfunction`, or the reverse.
/// @param device that a `CUkernel` is changed for; none for a `CUfunction`.
LaunchMatch launches_of(const void* handle, std::optional<CUdevice> device) {
  return [=](const LaunchKind& kind, const KnownLaunch& known) {
    if (device && known.device != *device) return false;
    return kind.handle == handle || known.function == handle ||
           (device && kind.handle == known.function);
  };
}

/// @param read gets the attribute's present value.
template <class Read>
Outcome change_attribute(const DriverCall& call, const void* handle, std::optional<CUdevice> device,
                         CUfunction_attribute attribute, int value, Read read) {
  if (first_state() == nullptr) return call.pass();
  // Many libraries set the same limit before every launch.
  if (driver_is_usable()) {
    const InsideLayer inside;
    if (int now = 0; read(&now) == CUDA_SUCCESS && now == value) return call.pass();
  }
  // This limit only decides which launches are legal, and a node is patched to match its launch.
  const bool is_limit = attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  return forward_forgetting(call, launches_of(handle, device),
                            is_limit ? doubt_launches : forget_launches);
}

Outcome change_cache_config(const DriverCall& call, const void* handle,
                            std::optional<CUdevice> device, CUfunc_cache config) {
  if (first_state() == nullptr) return call.pass();
  std::unique_lock lock(cache_configs().mutex);
  const auto [entry, is_new] =
      cache_configs().by_handle.try_emplace({handle, device.value_or(-1)}, config);
  if (!is_new && std::exchange(entry->second, config) == config) return call.pass();
  lock.unlock();
  return forward_forgetting(call, launches_of(handle, device));
}

Outcome unload(const DriverCall& call, const LaunchMatch& matches) {
  forget_uses();
  forget_cache_configs();
  return forward_forgetting(call, matches);
}

}  // namespace

Outcome handle_function_attribute(const DriverCall& call, CUfunction function,
                                  CUfunction_attribute attribute, int value) {
  return change_attribute(call, function, std::nullopt, attribute, value, [&](int* now) {
    return real_driver().func_get_attribute(now, attribute, function);
  });
}

Outcome handle_kernel_attribute(const DriverCall& call, CUfunction_attribute attribute, int value,
                                CUkernel kernel, CUdevice device) {
  return change_attribute(call, kernel, device, attribute, value, [&](int* now) {
    return real_driver().kernel_get_attribute(now, attribute, kernel, device);
  });
}

Outcome handle_function_cache(const DriverCall& call, CUfunction function, CUfunc_cache config) {
  return change_cache_config(call, function, std::nullopt, config);
}

Outcome handle_kernel_cache(const DriverCall& call, CUkernel kernel, CUfunc_cache config,
                            CUdevice device) {
  return change_cache_config(call, kernel, device, config);
}

Outcome handle_context_setting(const DriverCall& call) {
  if (first_state() == nullptr || !driver_is_usable()) return call.pass();
  const DeviceSet devices = current_device();
  return forward_forgetting(
      call, [&](const LaunchKind&, const KnownLaunch& known) { return devices.has(known.device); });
}

Outcome handle_module_unload(const DriverCall& call, CUmodule module) {
  return unload(
      call, [&](const LaunchKind&, const KnownLaunch& known) { return known.module == module; });
}

Outcome handle_library_unload(const DriverCall& call, CUlibrary library) {
  return unload(call, [&](const LaunchKind&, const KnownLaunch& known) {
    return known.library == library || known.library == nullptr;
  });
}

Outcome handle_context_retain(const DriverCall& call, CUcontext* /*context*/, CUdevice device) {
  const CUresult status = call.forward();
  std::atomic<int>* const retains = retains_of(device);
  if (status == CUDA_SUCCESS && retains != nullptr) ++*retains;
  return DriverCall::answer(status);
}

Outcome handle_context_release(const DriverCall& call, CUdevice device) {
  if (std::atomic<int>* const retains = retains_of(device)) {
    int count = *retains;
    while (count > 0 && !retains->compare_exchange_weak(count, count - 1)) {
    }
    if (count > 1) return call.pass();
  }
  return handle_context_end(call);
}

Outcome handle_context_end(const DriverCall& call) {
  send_for_devices(call.name(), DeviceSet::all());
  forget_uses();
  forget_cache_configs();
  // The call may end another context than theirs, or none, so other threads may still be launching.
  const std::vector<std::shared_ptr<StreamState>> streams = close_all_streams();
  send_for_devices(call.name(), DeviceSet::all());
  for (const auto& stream : streams) stream->release();
  return forward_forgetting(call, any_launch);
}

}  // namespace capgraph::detail
