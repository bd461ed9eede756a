// The linker's --wrap sends the program's calls of the runtime's launch functions here. Each one
// either goes on the tape, or on to the runtime with its arguments untouched.

#include "capture/open_capture.hpp"
#include "cuda/check.hpp"
#include "cuda/context.hpp"
#include "cuda/function.hpp"
#include "cuda/kernel_ref.hpp"
#include "ops/taping.hpp"

#include <map>
#include <mutex>

namespace capgraph::detail {
namespace {

[[gnu::constructor]] void announce() { note_shim(); }

using Sizes = std::vector<std::uint32_t>;

/// Null for what isn't a kernel compiled into the program. Asking the driver costs as much as a
/// launch, so the answers are kept.
const Sizes* look_up_sizes(KernelRef kernel) {
  static auto& mutex = *new std::mutex;
  static auto& known = *new std::map<const void*, Sizes>;
  const std::lock_guard lock(mutex);
  if (const auto found = known.find(kernel.handle); found != known.end()) return &found->second;
  // A failed look-up would overwrite an error that the body has yet to read.
  if (cudaPeekAtLastError() != cudaSuccess) return nullptr;
  Sizes sizes;
  try {
    for (const ParameterInfo& parameter : parameters_of(function_of(kernel, {}), {})) {
      sizes.push_back(static_cast<std::uint32_t>(parameter.size));
    }
  } catch (const Error&) {
    return nullptr;
  }
  return &(known[kernel.handle] = std::move(sizes));
}

const Sizes* argument_sizes(KernelRef kernel) {
  struct Recent {
    const void* kernel;
    const Sizes* sizes;
  };
  static thread_local std::array<Recent, 251> recent{};
  Recent& slot = recent[reinterpret_cast<std::uintptr_t>(kernel.handle) % recent.size()];
  if (slot.kernel != kernel.handle || slot.sizes == nullptr) {
    slot = {kernel.handle, look_up_sizes(kernel)};
  }
  return slot.sizes;
}

bool tape_kernel(cudaStream_t stream, KernelRef kernel, const cudaLaunchConfig_t& launch,
                 void** arguments) {
  Tape* const tape = tape_for(stream);
  if (tape == nullptr) return false;
  const LaunchConfig config(launch.gridDim, launch.blockDim, launch.dynamicSmemBytes);
  if (config.empty() || (launch.numAttrs > 0 && launch.attrs == nullptr)) return false;
  KernelLaunch taped{kernel, launch.gridDim, launch.blockDim, config.shared_bytes()};
  for (unsigned i = 0; i < launch.numAttrs; ++i) {
    CUlaunchAttribute attribute;
    static_assert(sizeof attribute == sizeof launch.attrs[i]);
    std::memcpy(&attribute, &launch.attrs[i], sizeof attribute);
    if (!taped.attributes.add(attribute)) return false;
  }
  const Sizes* const sizes = argument_sizes(kernel);
  if (sizes == nullptr || (arguments == nullptr && !sizes->empty())) return false;
  tape->add_kernel(taped, {arguments, sizes->data(), static_cast<std::uint32_t>(sizes->size())});
  return true;
}

}  // namespace
}  // namespace capgraph::detail

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses, readability-*)
using capgraph::detail::keep_recorded_graph;
using capgraph::detail::KernelRef;
using capgraph::detail::OpenCapture;
using capgraph::detail::tape_copy;
using capgraph::detail::tape_kernel;
using capgraph::detail::tape_memset;

// Each function has a twin for the per-thread build mode. `target` is its stream, with 0 resolved.
// clang-format off
#define CAPGRAPH_WRAP_ONE(name, stream_zero, parameters, arguments, given_stream, taped) \
  extern "C" cudaError_t __real_##name parameters;                                       \
  extern "C" cudaError_t __wrap_##name parameters {                                      \
    cudaStream_t target = given_stream;                                                  \
    if (target == nullptr) target = stream_zero;                                         \
    if (taped) return cudaSuccess;                                                       \
    if (OpenCapture::refuses(target)) return cudaErrorStreamCaptureInvalidated;             \
    return __real_##name arguments;                                                      \
  }
// clang-format on
#define CAPGRAPH_WRAP(name, ...)                         \
  CAPGRAPH_WRAP_ONE(name, cudaStreamLegacy, __VA_ARGS__) \
  CAPGRAPH_WRAP_ONE(name##_ptsz, cudaStreamPerThread, __VA_ARGS__)

#if CUDART_VERSION >= 13000
// What nvcc 13 makes of <<<>>>. Earlier versions call cudaLaunchKernel.
CAPGRAPH_WRAP(__cudaLaunchKernel,
              (cudaKernel_t kernel, dim3 grid, dim3 block, void** args, size_t shared,
               cudaStream_t stream),
              (kernel, grid, block, args, shared, stream), stream,
              tape_kernel(target, {kernel, KernelRef::Kind::compiled},
                          {grid, block, shared, stream, nullptr, 0}, args))
#endif

CAPGRAPH_WRAP(cudaLaunchKernel,
              (const void* kernel, dim3 grid, dim3 block, void** args, size_t shared,
               cudaStream_t stream),
              (kernel, grid, block, args, shared, stream), stream,
              tape_kernel(target, {kernel, KernelRef::Kind::symbol},
                          {grid, block, shared, stream, nullptr, 0}, args))

CAPGRAPH_WRAP(cudaLaunchKernelExC,
              (const cudaLaunchConfig_t* config, const void* kernel, void** args),
              (config, kernel, args), config != nullptr ? config->stream : nullptr,
              config != nullptr &&
                  tape_kernel(target, {kernel, KernelRef::Kind::symbol}, *config, args))

CAPGRAPH_WRAP(cudaMemcpyAsync,
              (void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream),
              (to, from, bytes, kind, stream), stream, tape_copy(target, to, from, bytes, kind))

CAPGRAPH_WRAP(cudaMemsetAsync, (void* to, int value, size_t bytes, cudaStream_t stream),
              (to, value, bytes, stream), stream, tape_memset(target, to, value, bytes))

extern "C" decltype(cudaDeviceSynchronize) __real_cudaDeviceSynchronize;
extern "C" cudaError_t __wrap_cudaDeviceSynchronize() {
  const capgraph::detail::DeviceSyncGuard guard;
  return __real_cudaDeviceSynchronize();
}

// Whoever ties a resource to the graph under capture expects that graph to be the one that runs.
extern "C" decltype(cudaGraphRetainUserObject) __real_cudaGraphRetainUserObject;
extern "C" cudaError_t __wrap_cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t object,
                                                        unsigned count, unsigned flags) {
  keep_recorded_graph();
  return __real_cudaGraphRetainUserObject(graph, object, count, flags);
}
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses, readability-*)
