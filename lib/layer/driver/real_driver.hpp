#pragma once

#include "common/cancellation.hpp"
#include "common/driver_table.hpp"
#include "layer/driver/device_set.hpp"
#include "layer/driver/this_thread.hpp"

// The driver behind the layer. The layer never loads it: it waits until the program has.
namespace capgraph::detail {

/// What the loaded driver exports under this name. Null if there is no driver, or no such name.
[[nodiscard]] void* driver_export(const char* symbol) noexcept;

// clang-format off
#define CAPGRAPH_LAYER_FUNCTIONS(X) \
  X(ctx_push_current, cuCtxPushCurrent, 4000) \
  X(ctx_pop_current, cuCtxPopCurrent, 4000) \
  X(ctx_get_limit, cuCtxGetLimit, 3010) \
  X(ctx_set_limit, cuCtxSetLimit, 3010) \
  X(ctx_get_flags, cuCtxGetFlags, 7000) \
  X(event_synchronize, cuEventSynchronize, 2000) \
  X(host_register, cuMemHostRegister, 6050) \
  X(host_get_device_pointer, cuMemHostGetDevicePointer, 3020) \
  X(module_load_data, cuModuleLoadData, 2000) \
  X(module_get_function, cuModuleGetFunction, 2000) \
  X(stream_get_flags, cuStreamGetFlags, 5050) \
  X(ctx_get_cache_config, cuCtxGetCacheConfig, 3020) \
  X(stream_destroy, cuStreamDestroy, 4000) \
  X(kernel_get_attribute, cuKernelGetAttribute, 12000)
// clang-format on

/// The library's functions, and those that only the layer calls.
struct LayerDriver : Driver {
#define CAPGRAPH_MEMBER(member, name, version) PFN_##name##_v##version member = nullptr;
  CAPGRAPH_LAYER_FUNCTIONS(CAPGRAPH_MEMBER)
#undef CAPGRAPH_MEMBER

  // Spelled out because older toolkits' headers lack them. Null before CUDA 12.5 drivers.
  CUresult (*kernel_get_library)(CUlibrary*, CUkernel) = nullptr;
  CUresult (*ctx_record_event)(CUcontext, CUevent) = nullptr;
};
[[nodiscard]] const LayerDriver& real_driver() noexcept;

/// Whether `real_driver()` may be used. For a thread that is making a call of the driver.
[[nodiscard]] bool driver_is_usable() noexcept;

/// Keeps the driver loaded for good, if the layer has looked its functions up. Call it before
/// dlclose.
void keep_used_driver() noexcept;

/// Sets up a thread for the layer's own calls of the driver: they aren't seen again, they use this
/// context, no capture that the program has open forbids them, and the thread isn't cancelled in
/// them.
class DriverAccess {
 public:
  explicit DriverAccess(CUcontext context) noexcept;
  DriverAccess(const DriverAccess&) = delete;
  DriverAccess& operator=(const DriverAccess&) = delete;
  ~DriverAccess();

 private:
  NoCancellation no_cancellation_;
  InsideLayer inside_;
  CUcontext previous_ = nullptr;
  bool switched_ = false;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

/// The device of the current context; all of them if there is none.
[[nodiscard]] DeviceSet current_device() noexcept;

/// False for a stream that is capturing, and also where the driver would fail a launch: on the
/// legacy stream beside a capture, for one.
[[nodiscard]] bool runs_work(CUstream stream) noexcept;

}  // namespace capgraph::detail
