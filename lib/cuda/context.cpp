#include "cuda/context.hpp"

#include "base/module.hpp"
#include "cuda/check.hpp"
#include "cuda/error_watch.hpp"

namespace capgraph::detail {
namespace {

CUresult identify(Context& context) {
  watch_for_exit();
  if (context.handle == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  const ExpectedErrors expected;
  return driver().ctx_get_id(context.handle, &context.id);
}

}  // namespace

Context Context::current(Place place) {
  Context context;
  check(load_driver(place).ctx_get_current(&context.handle), "cuCtxGetCurrent", place);
  if (identify(context) == CUDA_SUCCESS) return context;

  const RelaxedScope relaxed;
  int device = 0;
  check(cudaGetDevice(&device), "cudaGetDevice", place);
  check(cudaSetDevice(device), "cudaSetDevice", place);
  check(driver().ctx_get_current(&context.handle), "cuCtxGetCurrent", place);
  check(identify(context), "cuCtxGetId", place);
  return context;
}

Context Context::of(CUstream stream, Place place) {
  if (stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD) return current(place);
  Context context;
  check(load_driver(place).stream_get_ctx(stream, &context.handle), "cuStreamGetCtx", place);
  check(identify(context), "cuCtxGetId", place);
  return context;
}

bool Context::alive() const noexcept {
  Context now{handle};
  const CUresult status = identify(now);
  if (status == CUDA_SUCCESS) return now.id == id;
  return status != CUDA_ERROR_CONTEXT_IS_DESTROYED && status != CUDA_ERROR_INVALID_CONTEXT &&
         status != CUDA_ERROR_DEINITIALIZED;
}

bool Context::needs_cleanup() const noexcept { return !exiting() && alive(); }

CUdevice current_device(Place place) {
  CUdevice device = 0;
  check(driver().ctx_get_device(&device), "cuCtxGetDevice", place);
  return device;
}

ContextScope::ContextScope(const Context& context) noexcept {
  switched_ = driver().ctx_get_current(&previous_) == CUDA_SUCCESS && previous_ != context.handle &&
              driver().ctx_set_current(context.handle) == CUDA_SUCCESS;
}

ContextScope::~ContextScope() {
  if (switched_) driver().ctx_set_current(previous_);
}

}  // namespace capgraph::detail
