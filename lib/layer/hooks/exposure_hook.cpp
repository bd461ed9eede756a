#include "layer/hooks/exposure_hook.hpp"

#include "common/pointers.hpp"
#include "layer/hold/sole_use.hpp"
#include "layer/process/exposure.hpp"

namespace capgraph::detail {
namespace {

constexpr int no_context = -1;
constexpr int own_context = -2;

/// One of those, or the device of a primary context.
std::atomic<int> first_context{no_context};

void note_context(int context) {
  int first = no_context;
  if (!first_context.compare_exchange_strong(first, context) &&
      (first != context || context == own_context)) {
    note_exposure(Exposure::sharing);
  }
}

}  // namespace

Outcome handle_context_create(const DriverCall& call) {
  note_context(own_context);
  return call.pass();
}

void note_primary_context(CUdevice device) noexcept { note_context(device); }

// NOLINTNEXTLINE(readability-non-const-parameter): it has the driver's type.
Outcome handle_find_variable(const DriverCall& call, CUdeviceptr* address) {
  const CUresult status = call.forward();
  if (status != CUDA_SUCCESS || address == nullptr || !driver_is_usable()) {
    return DriverCall::answer(status);
  }
  const bool is_managed = [&] {
    const InsideLayer inside;
    return memory_at(real_driver().pointer_get_attributes, *address).managed;
  }();
  if (is_managed) {
    note_exposure(Exposure::host_memory);
    end_sole_use(call.name());
  }
  return DriverCall::answer(status);
}

}  // namespace capgraph::detail
