#pragma once

#include "common/cancellation.hpp"

namespace capgraph::detail {

class ThreadState;

/// The layer's state for one thread. It is plain data that is ready before any code runs, since
/// dlopen reads it.
struct ThisThread {
  ThreadState* state;  ///< Null until the thread defers, and again once it is ending.
  bool ending;
  bool inside_layer;  ///< A driver call that comes back to the layer now has been seen already.
  bool handling;      ///< It is in the layer's code, and may hold the layer's locks.
  bool cancellable;   ///< While it is handling a call: the program lets it be cancelled.
  bool capturing;     ///< The library has a capture open.
  int exemptions;     ///< See `LayerInterface::exempt`.
};

[[gnu::tls_model("initial-exec")]] extern __thread ThisThread this_thread;

/// Sets one of those flags for as long as it lives.
template <bool ThisThread::* Flag>
class ThreadFlag {
 public:
  ThreadFlag() noexcept { this_thread.*Flag = true; }
  ThreadFlag(const ThreadFlag&) = delete;
  ThreadFlag& operator=(const ThreadFlag&) = delete;
  ~ThreadFlag() { this_thread.*Flag = was_set_; }

 private:
  bool was_set_ = this_thread.*Flag;
};

/// Held while the layer calls the driver. A tool's callback, or a driver that is a wrapper round
/// another, may call the layer's stubs from in there.
using InsideLayer = ThreadFlag<&ThisThread::inside_layer>;

/// Held by every way into the layer that may lock, sleep or call the driver.
class Handling {
 public:
  Handling() noexcept { this_thread.cancellable = no_cancellation_.was_cancellable(); }
  Handling(const Handling&) = delete;
  Handling& operator=(const Handling&) = delete;
  ~Handling() { this_thread.cancellable = was_cancellable_; }

 private:
  bool was_cancellable_ = this_thread.cancellable;
  NoCancellation no_cancellation_;
  ThreadFlag<&ThisThread::handling> handling_;
};

}  // namespace capgraph::detail
