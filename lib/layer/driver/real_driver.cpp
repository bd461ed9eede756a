#include "layer/driver/real_driver.hpp"

#include "layer/driver/loaded_objects.hpp"
#include "layer/driver/next_loader.hpp"

#include <dlfcn.h>

#include <atomic>

namespace capgraph::detail {
namespace {

LayerDriver functions;
std::atomic<void*> resolver{nullptr};

bool find_functions() {
  const auto find = reinterpret_cast<PFN_cuGetProcAddress_v12000>(resolver.load());
  const NoCancellation no_cancellation;
  const InsideLayer inside;
  find_function(find, functions.kernel_get_library, "cuKernelGetLibrary", 12050);
  find_function(find, functions.ctx_record_event, "cuCtxRecordEvent", 12050);
  bool complete = functions.find_functions(find);
#define CAPGRAPH_FIND(member, name, since) \
  complete &= find_function(find, functions.member, #name, since);
  CAPGRAPH_LAYER_FUNCTIONS(CAPGRAPH_FIND)
#undef CAPGRAPH_FIND
  return complete;
}

}  // namespace

void* driver_export(const char* symbol) noexcept {
  void* found = nullptr;
  find_loaded_object([&](const LoadedObject& object) {
    return object.is_driver() && (found = object.definition(symbol)) != nullptr;
  });
  return found;
}

bool driver_is_usable() noexcept {
  if (resolver == nullptr) resolver = driver_export("cuGetProcAddress_v2");
  if (resolver == nullptr) return false;
  static const bool usable = find_functions();
  return usable;
}

void keep_used_driver() noexcept {
  static std::atomic<bool> kept{false};
  const auto driver = resolver != nullptr && !kept ? object_at(resolver) : std::nullopt;
  if (driver) kept = next_dlopen()(driver->path(), RTLD_LAZY | RTLD_NOLOAD) != nullptr;
}

const LayerDriver& real_driver() noexcept { return functions; }

DriverAccess::DriverAccess(CUcontext context) noexcept {
  switched_ = real_driver().ctx_get_current(&previous_) == CUDA_SUCCESS && previous_ != context &&
              real_driver().ctx_push_current(context) == CUDA_SUCCESS;
  real_driver().exchange_capture_mode(&mode_);
}

DriverAccess::~DriverAccess() {
  real_driver().exchange_capture_mode(&mode_);
  if (switched_) real_driver().ctx_pop_current(&previous_);
}

DeviceSet current_device() noexcept {
  const InsideLayer inside;
  CUdevice device = 0;
  return real_driver().ctx_get_device(&device) == CUDA_SUCCESS ? DeviceSet(device)
                                                               : DeviceSet::all();
}

bool runs_work(CUstream stream) noexcept {
  const InsideLayer inside;
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  return real_driver().is_capturing(stream, &capture) == CUDA_SUCCESS &&
         capture == CU_STREAM_CAPTURE_STATUS_NONE;
}

}  // namespace capgraph::detail
