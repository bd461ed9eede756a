// The runtime's side: the last error, and the calls that the library and the contract tests make.

#include "cuda/kernels.hpp"
#include "stand_in/model.hpp"
#include "support/kernels.hpp"

#include <array>
#include <cstring>
#include <utility>

namespace {

using stand_in::call;
using stand_in::Work;
using stand_in::world;

thread_local cudaError_t last_error = cudaSuccess;

cudaError_t remember(CUresult status) {
  if (status != CUDA_SUCCESS) last_error = static_cast<cudaError_t>(status);
  return static_cast<cudaError_t>(status);
}

CUdeviceptr address(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

template <class Handle>
cudaError_t give_handle(Handle* handle, const void* symbol) {
  *handle = static_cast<Handle>(const_cast<void*>(symbol));
  return remember(call("cuLibraryGetKernel", [] { return CUDA_SUCCESS; }));
}

template <class... Params>
void launch(cudaStream_t stream, unsigned blocks, unsigned threads, void (*kernel)(Params...),
            Params... values) {
  std::array<void*, sizeof...(Params)> arguments = {static_cast<void*>(&values)...};
  remember(call("cuLaunchKernel", [&] {
    return enqueue(stream, Work::launch(static_cast<CUfunction>(stand_in::erased(kernel)), blocks,
                                        threads, arguments.data()));
  }));
}

}  // namespace

namespace test {

void mix(cudaStream_t stream, unsigned* cell, unsigned value, unsigned blocks, unsigned threads) {
  launch(stream, blocks, threads, mix_kernel, cell, value);
}
void product(cudaStream_t stream, unsigned* cell, unsigned a, unsigned b) {
  launch(stream, 1, 1, product_kernel, cell, a, b);
}
void absorb(cudaStream_t stream, unsigned* cell, const unsigned* source) {
  launch(stream, 1, 1, absorb_kernel, cell, source);
}
void foreign_mix(cudaStream_t stream, unsigned* cell, unsigned value) { mix(stream, cell, value); }
bool has_clusters() { return true; }

}  // namespace test

// No contract test reaches the library's own kernels.
namespace capgraph::detail {
const void* box_kernel() { return nullptr; }
const void* condition_kernel() { return nullptr; }
const void* small_store_kernel() { return nullptr; }
const void* large_store_kernel() { return nullptr; }
const void* unread_word() { return nullptr; }
}  // namespace capgraph::detail

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error; }
const char* cudaGetErrorName(cudaError_t) { return "cudaError"; }
const char* cudaGetErrorString(cudaError_t) { return "an error of the stand-in"; }

cudaError_t cudaDriverGetVersion(int* version) {
  *version = 13000;
  return cudaSuccess;
}
cudaError_t cudaGetDeviceCount(int* count) {
  *count = 1;
  return cudaSuccess;
}
cudaError_t cudaGetDevice(int* device) {
  *device = 0;
  return cudaSuccess;
}
cudaError_t cudaSetDevice(int device) {
  return remember(device == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE);
}
cudaError_t cudaGetKernel(cudaKernel_t* kernel, const void* symbol) {
  return give_handle(kernel, symbol);
}
cudaError_t cudaGetFuncBySymbol(cudaFunction_t* function, const void* symbol) {
  return give_handle(function, symbol);
}
cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t, cudaKernelNodeParams*) {
  return cudaSuccess;
}
cudaError_t cudaGetSymbolAddress(void**, const void*) { return remember(CUDA_ERROR_NOT_SUPPORTED); }
cudaError_t cudaGetSymbolSize(size_t*, const void*) { return remember(CUDA_ERROR_NOT_SUPPORTED); }
cudaError_t cudaArrayGetInfo(cudaChannelFormatDesc*, cudaExtent*, unsigned*, cudaArray_t) {
  return remember(CUDA_ERROR_NOT_SUPPORTED);
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  return remember(call("cuMemAlloc_v2", [&] {
    if (const CUresult status = stand_in::unsafe_call()) return status;
    auto* const block = new std::byte[bytes];
    world().allocations[block] = {bytes, ++world().last_id};
    *memory = block;
    return CUDA_SUCCESS;
  }));
}

cudaError_t cudaFree(void* memory) {
  return remember(call(
      "cuMemFree_v2",
      [&] {
        if (const CUresult status = stand_in::unsafe_call()) return status;
        world().allocations.erase(static_cast<std::byte*>(memory));
        delete[] static_cast<std::byte*>(memory);
        return CUDA_SUCCESS;
      },
      false));
}

cudaError_t cudaDeviceSynchronize() {
  return remember(call(
      "cuCtxSynchronize",
      [] {
        for (const auto& capture : world().captures) capture->invalidated = true;
        return world().captures.empty() ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
      },
      false));
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind) {
  return remember(call(
      "cuMemcpy", [&] { return enqueue(nullptr, Work::copy(address(to), address(from), bytes)); },
      false));
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  if (kind > cudaMemcpyDefault) return last_error = cudaErrorInvalidMemcpyDirection;
  return remember(call("cuMemcpyAsync", [&] {
    return enqueue(stream, Work::copy(address(to), address(from), bytes));
  }));
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
  return remember(call("cuMemsetD8Async",
                       [&] { return enqueue(stream, Work::fill(address(to), value, bytes)); }));
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return remember(stand_in::create_stream(stream, flags));
}
cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return remember(stand_in::synchronize(stream));
}
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return remember(stand_in::record_event(event, stream, 0));
}
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return remember(stand_in::end_capture(stream, graph));
}
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return remember(stand_in::wait_event(stream, event, flags));
}
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return remember(stand_in::begin_capture(stream, static_cast<CUstreamCaptureMode>(mode)));
}
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* out) {
  CUstreamCaptureStatus state{};
  const CUresult status = stand_in::is_capturing(stream, &state);
  *out = static_cast<cudaStreamCaptureStatus>(state);
  return remember(status);
}
cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  delete stream;
  return cudaSuccess;
}
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
  *event = new CUevent_st;
  return cudaSuccess;
}
cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
