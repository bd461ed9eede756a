#pragma once

#include <capgraph/detail/kernel_call.hpp>
#include <capgraph/launch_config.hpp>
#include <capgraph/stream_ref.hpp>

#include <cstddef>

namespace capgraph {
namespace detail {

void launch_kernel(const StreamRef& stream, const LaunchConfig& config, KernelRef kernel,
                   const Arguments& arguments);

struct Launch {
  template <class... Params>
  void operator()(StreamRef stream, const LaunchConfig& config, void (*kernel)(Params...),
                  Parameter<Params>... arguments) const {
    launch_kernel(stream, config, KernelRef::to(kernel), ArgumentList<Params...>(arguments...));
  }

  template <class Handle, class... Args, IfLoadedKernel<Handle> = 0>
  void operator()(StreamRef stream, const LaunchConfig& config, Handle kernel,
                  Args... arguments) const {
    static_assert((std::is_trivially_copyable_v<Args> && ...),
                  "a kernel's arguments must be trivially copyable");
    launch_kernel(stream, config, KernelRef::to(kernel), ArgumentList<Args...>(arguments...));
  }
};

}  // namespace detail

/// `launch(stream, {grid, block}, kernel, arguments...)` launches a kernel, or in a region puts it
/// on the tape. An empty grid launches nothing.
///
/// `kernel` is a `__global__` function, whose arguments are checked and converted at compile time;
/// or a `cudaKernel_t` or `CUfunction`, whose arguments' number and sizes are checked at run time.
/// @throws Error if CUDA rejects the launch.
inline constexpr detail::Launch launch{};

/// `cudaMemcpyAsync` with `cudaMemcpyDefault`, which a region can put on the tape.
void memcpy_async(StreamRef stream, void* to, const void* from, std::size_t bytes);

/// `cudaMemsetAsync`, which a region can put on the tape.
void memset_async(StreamRef stream, void* to, int value, std::size_t bytes);

}  // namespace capgraph
