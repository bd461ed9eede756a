#include "cuda/context.hpp"

#include "cuda/check.hpp"
#include "cuda/error_watch.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>

namespace capgraph::detail {
namespace {

std::atomic<bool> exiting{false};

void note_exit() { exiting.store(true, std::memory_order_relaxed); }

// The main thread's thread-local objects die before any static object, whenever that was built.
const bool main_thread_watched = []() noexcept {
  struct Sentinel {
    ~Sentinel() { note_exit(); }
  };
  if (syscall(SYS_gettid) != getpid()) return false;
  [[maybe_unused]] static thread_local const Sentinel sentinel;
  return true;
}();

CUresult identify(Context& context) {
  // For an exit from another thread. Registered after CUDA's own handlers, so it runs first.
  [[maybe_unused]] static const int registered = std::atexit(note_exit);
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

bool Context::needs_cleanup() const noexcept {
  return !exiting.load(std::memory_order_relaxed) && alive();
}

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
