#pragma once

#include "cuda/context.hpp"

#include <utility>

namespace capgraph::detail {

/// Owns a driver handle. Its destructor is safe in mid-capture, after a device reset and at exit.
template <class Handle, CUresult (*Driver::*Destroy)(Handle)>
class Owned {
 public:
  Owned() = default;
  Owned(Handle handle, Context context) noexcept : handle_(handle), context_(context) {}
  Owned(Owned&& other) noexcept : handle_(other.release()), context_(other.context_) {}
  Owned& operator=(Owned&& other) noexcept {
    Owned taken(std::move(other));
    std::swap(handle_, taken.handle_);
    std::swap(context_, taken.context_);
    return *this;
  }
  ~Owned() {
    if (!*this || !context_.needs_cleanup()) return;
    const RelaxedScope relaxed;
    (driver().*Destroy)(handle_);
  }

  [[nodiscard]] Handle get() const noexcept { return handle_; }
  [[nodiscard]] const Context& context() const noexcept { return context_; }
  Handle release() noexcept { return std::exchange(handle_, Handle{}); }
  explicit operator bool() const noexcept { return handle_ != Handle{}; }

 private:
  Handle handle_{};
  Context context_;
};

using OwnedGraph = Owned<CUgraph, &Driver::graph_destroy>;
using OwnedEvent = Owned<CUevent, &Driver::event_destroy>;

}  // namespace capgraph::detail
