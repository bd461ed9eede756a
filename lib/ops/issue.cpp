#include "ops/issue.hpp"

#include "analysis/describe.hpp"
#include "base/text.hpp"
#include "capture/open_capture.hpp"
#include "cuda/check.hpp"
#include "cuda/context.hpp"
#include "cuda/function.hpp"
#include "cuda/kernel_ref.hpp"
#include "tape/kernel_launch.hpp"

namespace capgraph::detail {
namespace {

/// Unlike the runtime, the driver doesn't give a new thread a context by itself.
void bind_context(Place place) {
  CUcontext context = nullptr;
  if (load_driver(place).ctx_get_current(&context) != CUDA_SUCCESS || context == nullptr) {
    Context::current(place);
  }
}

/// Nor does it revive one after `cudaDeviceReset`.
template <class Call>
CUresult with_context(CUstream stream, Place place, Call call) {
  if (OpenCapture::refuses(stream)) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  bind_context(place);
  const CUresult status = call();
  if (status != CUDA_ERROR_CONTEXT_IS_DESTROYED) return status;
  Context::current(place);
  return call();
}

/// The driver takes a `CUkernel` in a function's place, and finds its code for the stream.
CUfunction handle_to_launch(KernelRef kernel, Place place) {
  if (kernel.kind != KernelRef::Kind::symbol) {
    return static_cast<CUfunction>(const_cast<void*>(kernel.handle));
  }
  try {
#if CUDART_VERSION >= 13000
    cudaKernel_t handle = nullptr;
    check(cudaGetKernel(&handle, kernel.handle), "cudaGetKernel", place);
    return reinterpret_cast<CUfunction>(handle);
#else  // The driver rejects what cudaGetKernel returns under CUDA 12.4.
    return function_of_symbol(kernel.handle, place);
#endif
  } catch (const Error& error) {
    // As with a launch that fails, a recording lacks it, and it may succeed eagerly.
    OpenCapture::object(Failure::from(error));
    throw;
  }
}

[[noreturn]] void launch_failed(CUresult status, const LaunchConfig& config, KernelRef kernel,
                                Place place) {
  throw Error(to_runtime(status),
              text("cudaLaunchKernel failed with {} for kernel {}, grid {}, block {} and {} bytes "
                   "of shared memory.",
                   to_text(to_runtime(status)), short_name(name_of(function_of(kernel, place))),
                   to_text(config.grid()), to_text(config.block()), config.shared_bytes()),
              place);
}

}  // namespace

void issue_kernel(CUstream stream, const LaunchConfig& config, KernelRef kernel,
                  void* const* arguments, Place place) {
  const CUresult status = with_context(stream, place, [&] {
    return KernelLaunch::of(kernel, config)
        .issue(driver(), stream, handle_to_launch(kernel, place), const_cast<void**>(arguments),
               nullptr);
  });
  if (status != CUDA_SUCCESS) launch_failed(status, config, kernel, place);
}

void issue_copy(CUstream stream, CUdeviceptr to, CUdeviceptr from, std::size_t bytes, Place place) {
  check(with_context(stream, place, [&] { return driver().memcpy_async(to, from, bytes, stream); }),
        "cudaMemcpyAsync", place);
}

void issue_memset(CUstream stream, CUdeviceptr to, unsigned char value, std::size_t bytes,
                  Place place) {
  check(
      with_context(stream, place, [&] { return driver().memset_async(to, value, bytes, stream); }),
      "cudaMemsetAsync", place);
}

}  // namespace capgraph::detail
