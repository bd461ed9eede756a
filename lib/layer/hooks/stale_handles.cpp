#include "layer/hooks/stale_handles.hpp"

#include "layer/hold/sending.hpp"
#include "layer/hold/threads.hpp"
#include "layer/hooks/exposure_hook.hpp"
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

void send_and_drop(const DriverCall& call, const StaleLaunches& stale) {
  if (stale.devices.is_empty()) return;
  send_for_devices(call.name(), stale.devices);
  if (stale.functions.empty()) return;
  drop_executables_if(stale.devices, [&](const SegmentGraph& graph) {
    return std::any_of(stale.functions.begin(), stale.functions.end(),
                       [&](CUfunction function) { return graph.may_name(function); });
  });
}

/// Deals with what `find_stale` returns before the call, while the handles are valid, and again
/// after it, in case another thread launched in between.
template <class FindStale>
Outcome forward_between(const DriverCall& call, FindStale find_stale) {
  send_and_drop(call, find_stale());
  const CUresult status = call.forward();
  send_and_drop(call, find_stale());
  return DriverCall::answer(status);
}

Outcome forward_forgetting(const DriverCall& call, const LaunchMatch& matches) {
  return forward_between(call, [&] { return forget_launches(matches); });
}

/// @param read gets the setting's present value, if the driver tells it.
template <class Value, class Read>
Outcome change_setting(const DriverCall& call, Read read) {
  if (first_state() == nullptr || !driver_is_usable()) return call.pass();
  const auto present = [&] {
    const InsideLayer inside;
    Value value{};
    return read(&value) == CUDA_SUCCESS ? std::optional(value) : std::nullopt;
  };
  const std::optional<Value> before = present();
  const CUresult status = call.forward();
  if (!before || before != present()) {
    const DeviceSet devices = current_device();
    send_and_drop(call, forget_launches({[&](const LaunchKind&, const KnownLaunch& known) {
                    return devices.has(known.device);
                  }}));
  }
  return DriverCall::answer(status);
}

/// A kernel may be launched by its `CUkernel` and changed by its `CUfunction`, or the reverse.
/// @param device that a `CUkernel` is changed for; none for a `CUfunction`.
LaunchMatch launches_of(const void* handle, std::optional<CUdevice> device) {
  const auto test = [=](const LaunchKind&, const KnownLaunch& known) {
    return !device || known.device == *device;
  };
  return {test, handle, device.has_value()};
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
  const LaunchMatch matches = launches_of(handle, device);
  if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) {
    return forward_forgetting(call, matches);
  }
  // This limit only decides which launches are legal, and a node is patched to match its launch.
  return forward_between(call, [&] {
    return limit_shared_memory(matches, static_cast<std::uint32_t>(std::max(value, 0)));
  });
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

Outcome unload(const DriverCall& call, const decltype(LaunchMatch::test)& test) {
  forget_uses();
  forget_cache_configs();
  return forward_forgetting(call, {test});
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

Outcome handle_context_limit(const DriverCall& call, CUlimit limit) {
  return change_setting<std::size_t>(
      call, [&](std::size_t* value) { return real_driver().ctx_get_limit(value, limit); });
}

Outcome handle_context_cache(const DriverCall& call) {
  return change_setting<CUfunc_cache>(
      call, [](CUfunc_cache* value) { return real_driver().ctx_get_cache_config(value); });
}

Outcome handle_context_setting(const DriverCall& call) {
  return change_setting<int>(call, [](int*) { return CUDA_ERROR_NOT_SUPPORTED; });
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
  note_primary_context(device);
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
  return forward_forgetting(call, {[](const LaunchKind&, const KnownLaunch&) { return true; }});
}

}  // namespace capgraph::detail
