// The runtime's side: the last error, and the calls that the library and the contract tests make.

#include "cuda/kernels.hpp"
#include "stand_in/model.hpp"
#include "support/kernels.hpp"

#include <cudaTypedefs.h>
#include <dlfcn.h>

#include <array>
#include <cstring>
#include <utility>

namespace {

using stand_in::call;

/// Like the real runtime, it reaches the driver only through what this finds.
PFN_cuGetProcAddress_v12000 resolver() {
  static auto* const found = reinterpret_cast<PFN_cuGetProcAddress_v12000>(
      dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2"));
  return found;
}

void* find(const char* name) {
  void* function = nullptr;
  resolver()(name, &function, 13000, 0, nullptr);
  return function;
}

#define DRIVER(name, ...) remember(reinterpret_cast<decltype(&(name))>(find(#name))(__VA_ARGS__))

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
  DRIVER(cuLaunchKernel, static_cast<CUfunction>(stand_in::erased(kernel)), blocks, 1, 1, threads,
         1, 1, 0, stream, arguments.data(), nullptr);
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
void count(cudaStream_t stream, unsigned* cell, unsigned blocks) {
  launch(stream, blocks, 1, count_kernel, cell);
}
void foreign_mix(cudaStream_t stream, unsigned* cell, unsigned value) { mix(stream, cell, value); }
bool has_clusters() { return true; }

}  // namespace test

namespace capgraph::detail {
const void* empty_kernel() { return stand_in::erased(stand_in::empty_kernel); }

// No contract test reaches the library's other kernels.
const void* box_kernel() { return nullptr; }
const void* change_kernel() { return nullptr; }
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

#if CUDART_VERSION >= 12050
cudaError_t cudaGetDriverEntryPointByVersion(const char*, void** function, unsigned,
                                             unsigned long long, cudaDriverEntryPointQueryResult*) {
#else
cudaError_t cudaGetDriverEntryPoint(const char*, void** function, unsigned long long,
                                    cudaDriverEntryPointQueryResult*) {
#endif
  *function = reinterpret_cast<void*>(resolver());
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  return DRIVER(cuMemAlloc, reinterpret_cast<CUdeviceptr*>(memory), bytes);
}
cudaError_t cudaHostAlloc(void** memory, size_t bytes, unsigned flags) {
  return DRIVER(cuMemHostAlloc, memory, bytes, flags);
}
cudaError_t cudaHostRegister(void* memory, size_t bytes, unsigned flags) {
  return DRIVER(cuMemHostRegister, memory, bytes, flags);
}
cudaError_t cudaIpcGetMemHandle(cudaIpcMemHandle_t* handle, void* memory) {
  return DRIVER(cuIpcGetMemHandle, reinterpret_cast<CUipcMemHandle*>(handle), address(memory));
}
cudaError_t cudaFree(void* memory) { return DRIVER(cuMemFree, address(memory)); }
cudaError_t cudaDeviceSynchronize() {
  return remember(reinterpret_cast<CUresult (*)(CUcontext)>(find("cuCtxSynchronize"))(nullptr));
}
cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  if (kind == cudaMemcpyHostToDevice) return DRIVER(cuMemcpyHtoD, address(to), from, bytes);
  if (kind == cudaMemcpyDeviceToHost) return DRIVER(cuMemcpyDtoH, to, address(from), bytes);
  return DRIVER(cuMemcpy, address(to), address(from), bytes);
}
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  if (kind > cudaMemcpyDefault) return last_error = cudaErrorInvalidMemcpyDirection;
  if (kind == cudaMemcpyHostToDevice) {
    return DRIVER(cuMemcpyHtoDAsync, address(to), from, bytes, stream);
  }
  if (kind == cudaMemcpyDeviceToHost) {
    return DRIVER(cuMemcpyDtoHAsync, to, address(from), bytes, stream);
  }
  return DRIVER(cuMemcpyAsync, address(to), address(from), bytes, stream);
}
cudaError_t cudaMemset(void* to, int value, size_t bytes) {
  return DRIVER(cuMemsetD8, address(to), static_cast<unsigned char>(value), bytes);
}
cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
  return DRIVER(cuMemsetD8Async, address(to), static_cast<unsigned char>(value), bytes, stream);
}
cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                             size_t shared_bytes, cudaStream_t stream) {
  return DRIVER(cuLaunchKernel, static_cast<CUfunction>(const_cast<void*>(kernel)), grid.x, 1, 1,
                block.x, 1, 1, static_cast<unsigned>(shared_bytes), stream, arguments, nullptr);
}
cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  return DRIVER(cuFuncSetAttribute, static_cast<CUfunction>(const_cast<void*>(kernel)),
                static_cast<CUfunction_attribute>(attribute), value);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return DRIVER(cuStreamCreate, stream, flags);
}
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return DRIVER(cuStreamDestroy, stream); }
cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return DRIVER(cuStreamSynchronize, stream);
}
cudaError_t cudaStreamQuery(cudaStream_t stream) { return DRIVER(cuStreamQuery, stream); }
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return DRIVER(cuStreamWaitEvent, stream, event, flags);
}
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return DRIVER(cuStreamBeginCapture, stream, static_cast<CUstreamCaptureMode>(mode));
}
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return DRIVER(cuStreamEndCapture, stream, graph);
}
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* out) {
  CUstreamCaptureStatus state{};
  const cudaError_t status = DRIVER(cuStreamIsCapturing, stream, &state);
  *out = static_cast<cudaStreamCaptureStatus>(state);
  return status;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return DRIVER(cuEventCreate, event, flags);
}
cudaError_t cudaEventDestroy(cudaEvent_t event) { return DRIVER(cuEventDestroy, event); }
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return DRIVER(cuEventRecord, event, stream);
}
cudaError_t cudaEventSynchronize(cudaEvent_t event) { return DRIVER(cuEventSynchronize, event); }
cudaError_t cudaEventQuery(cudaEvent_t event) { return DRIVER(cuEventQuery, event); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
