#pragma once

namespace capgraph::detail {

class ThreadTape;

/// The layer's state for one thread. It is plain data that is ready before any code runs, since
/// dlopen reads it.
struct ThisThread {
  ThreadTape* tape;  ///< Null until the thread defers, and again once it is ending.
  bool ending;
  bool inside_layer;  ///< A driver call that comes back to the layer now has been seen already.
  bool capturing;     ///< The library has a capture open.
  int exemptions;     ///< See `LayerInterface::exempt`.
};

[[gnu::tls_model("initial-exec")]] extern __thread ThisThread this_thread;

/// Held while the layer calls the driver. A tool's callback, or a driver that is a wrapper round
/// another, may call the layer's stubs from in there.
class InsideLayer {
 public:
  InsideLayer() noexcept { this_thread.inside_layer = true; }
  InsideLayer(const InsideLayer&) = delete;
  InsideLayer& operator=(const InsideLayer&) = delete;
  ~InsideLayer() { this_thread.inside_layer = was_inside_; }

 private:
  bool was_inside_ = this_thread.inside_layer;
};

}  // namespace capgraph::detail
