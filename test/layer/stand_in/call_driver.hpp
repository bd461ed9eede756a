#pragma once

#include "layer/support/layer_rig.hpp"

#include <cuda.h>

#include <array>

/// Calls a function of the driver that the stand-in doesn't export, as the runtime would.
#define CALL_DRIVER(name, ...) test::driver_function<decltype(&(name))>(#name)(__VA_ARGS__)

namespace test {

template <class Function>
Function driver_function(const char* name) {
  void* function = nullptr;
  MUST(cuGetProcAddress(name, &function, 12040, 0, nullptr));
  return reinterpret_cast<Function>(function);
}

/// Launches on the legacy stream. The kernel may start before the one ahead of it has ended.
inline void launch_early(unsigned* cell) {
  CUlaunchAttribute early{};
  early.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
  early.value.programmaticStreamSerializationAllowed = 1;
  const CUlaunchConfig config{1, 1, 1, 1, 1, 1, 0, nullptr, &early, 1};
  unsigned value = 1;
  std::array<void*, 2> arguments = {static_cast<void*>(&cell), &value};
  auto* const kernel = reinterpret_cast<CUfunction>(mix_kernel);
  MUST(CALL_DRIVER(cuLaunchKernelEx, &config, kernel, arguments.data(), nullptr));
}

}  // namespace test
