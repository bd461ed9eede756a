#include <cuda.h>

#include <array>

/// Launches `add(cell, value)`.
extern "C" CUresult add_in_plugin(CUfunction add, CUdeviceptr cell, unsigned value) {
  std::array<void*, 2> arguments = {&cell, &value};
  return cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments.data(), nullptr);
}

extern "C" CUresult read_in_plugin(unsigned* value, CUdeviceptr cell) {
  return cuMemcpyDtoH(value, cell, sizeof *value);
}
