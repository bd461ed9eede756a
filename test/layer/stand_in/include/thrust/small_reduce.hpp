#pragma once

#include <cuda_runtime_api.h>

// It has the names and the calls of Thrust's.
namespace thrust {
// NOLINTNEXTLINE(readability-identifier-naming)
inline namespace THRUST_300001_SM_900_NS {
namespace detail {

template <class T>
T get_value(const T* from) {
  T value{};
  cudaStreamSynchronize(nullptr);
  cudaMemcpyAsync(&value, from, sizeof value, cudaMemcpyDeviceToHost, nullptr);
  return value;
}

}  // namespace detail

template <class T>
T reduce(const T* values) {
  void* temporary = nullptr;
  cudaMalloc(&temporary, 64);
  const T sum = detail::get_value(values);
  cudaFree(temporary);
  return sum;
}

}  // namespace THRUST_300001_SM_900_NS
}  // namespace thrust
