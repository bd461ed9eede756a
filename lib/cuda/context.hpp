#pragma once

#include "cuda/driver.hpp"

namespace capgraph::detail {

/// A context at one moment. `cudaDeviceReset` keeps the handle and changes the id.
struct Context {
  CUcontext handle = nullptr;
  unsigned long long id = 0;

  /// The thread's context; the runtime's is made current if there is none.
  static Context current(Place place);
  static Context of(CUstream stream, Place place);

  [[nodiscard]] bool alive() const noexcept;

  /// Whether handles of this context may still be destroyed. After a reset that crashes the
  /// driver, and at exit the driver may be gone.
  [[nodiscard]] bool needs_cleanup() const noexcept;
};

/// The device of the current context.
CUdevice current_device(Place place);

/// Makes a context current for a scope.
class ContextScope {
 public:
  explicit ContextScope(const Context& context) noexcept;
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope();

 private:
  CUcontext previous_ = nullptr;
  bool switched_ = false;
};

/// Lets this thread allocate, instantiate and destroy without invalidating a capture: its own,
/// or another thread's global-mode one.
class RelaxedScope {
 public:
  RelaxedScope() noexcept { driver().exchange_capture_mode(&mode_); }
  RelaxedScope(const RelaxedScope&) = delete;
  RelaxedScope& operator=(const RelaxedScope&) = delete;
  ~RelaxedScope() { driver().exchange_capture_mode(&mode_); }

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace capgraph::detail
