#pragma once

#include "layer/support/layer_rig.hpp"

#include <cuda.h>

/// Calls a function of the driver that the stand-in doesn't export, as the runtime would.
#define CALL_DRIVER(name, ...) test::driver_function<decltype(&(name))>(#name)(__VA_ARGS__)

namespace test {

template <class Function>
Function driver_function(const char* name) {
  void* function = nullptr;
  MUST(cuGetProcAddress(name, &function, 12040, 0, nullptr));
  return reinterpret_cast<Function>(function);
}

}  // namespace test
