#pragma once

namespace capgraph::detail {

class ThreadState;

/// The layer's state for one thread. It is plain data that is ready before any code runs, since
/// dlopen reads it.
struct ThisThread {
  ThreadState* state;  ///< Null until the thread defers, and again once it is ending.
  bool is_first;       ///< Of the process.
  bool ending;
  bool inside_layer;  ///< A driver call that comes back to the layer now has been seen already.
  bool handling;      ///< It is in the layer's code, and may hold the layer's locks.
  bool capturing;     ///< The library has a capture open.
  bool binds_deeply;  ///< Its latest call of dlopen had RTLD_DEEPBIND.
  bool working;       ///< See hold/sole_use.hpp.
  int fork_guards;
  int exemptions;  ///< See `LayerInterface::exempt`.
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

using Handling = ThreadFlag<&ThisThread::handling>;

}  // namespace capgraph::detail
