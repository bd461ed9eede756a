#pragma once

#include "layer/driver/thread_count.hpp"

#include <cuda.h>

#include <cstddef>
#include <optional>

// The driver keeps executables in pools. An instantiation that has to grow one waits for the
// kernels on every stream, and stops other threads' launches meanwhile. One of those kernels may be
// waiting for the very launches that are being built. So the layer builds only while the pools are
// sure to have room, or while the context is idle.
namespace capgraph::detail {

/// Held round a call that may give the GPU work which waits for something, or that begins a
/// capture. It waits for a build that has begun, which takes a few milliseconds at most.
class Submission {
 public:
  Submission() noexcept;
  Submission(const Submission&) = delete;
  Submission& operator=(const Submission&) = delete;
  ~Submission();

 private:
  ThreadCount::Entry entry_{};
};

/// Asking whether a context is idle would break a capture, so those are counted.
void note_capture_begun() noexcept;
void note_capture_ended() noexcept;
[[nodiscard]] bool has_open_capture() noexcept;

/// The program has made an executable, which takes an unknown part of the pools.
void note_foreign_executable() noexcept;

/// From now on, no context can be known to be idle. A green context's work doesn't show when
/// another is asked, and the newest kinds of capture aren't counted.
void note_hidden_work() noexcept;

/// Leave to build. From `acquire` until its end, other threads may be kept from
/// submitting, and its own thread must not. Its members need a `DriverAccess`.
class BuildPermit {
 public:
  /// @param probe the caller's event for asking about the context, which is made if it is null.
  BuildPermit(CUcontext context, CUevent& probe) noexcept : context_(context), probe_(probe) {}
  BuildPermit(const BuildPermit&) = delete;
  BuildPermit& operator=(const BuildPermit&) = delete;
  ~BuildPermit() { release(); }

  /// Whether building one executable is sure not to wait for a kernel. Later calls give the same
  /// answer.
  /// @param may_wait the graph is worth holding up every thread until the GPU is idle.
  [[nodiscard]] bool acquire(std::size_t nodes, std::size_t argument_bytes, bool may_wait) noexcept;

  /// The same for any number of executables, if the context is idle at this moment.
  [[nodiscard]] bool acquire_if_idle() noexcept;

  void release() noexcept;

  [[nodiscard]] bool was_refused() const noexcept { return granted_ == false; }

 private:
  [[nodiscard]] bool acquire_once_idle(bool may_wait) noexcept;
  [[nodiscard]] bool drain(bool may_wait) noexcept;

  CUcontext context_;
  CUevent& probe_;
  std::optional<bool> granted_;
  bool keeps_others_out_ = false;
};

}  // namespace capgraph::detail
