#pragma once

#include "cuda/owned.hpp"

namespace capgraph::detail {

/// Owns an executable, as `Owned` does.
///
/// If one with host nodes is destroyed while a launch of it is in flight, the driver's callback
/// thread can crash. So the library's thread destroys such an executable, once its launches are
/// done.
class OwnedExec {
 public:
  OwnedExec() = default;
  /// @param last_launch an event, if the executable may have host nodes.
  OwnedExec(CUgraphExec handle, const Context& context, OwnedEvent last_launch) noexcept
      : exec_(handle, context), last_launch_(std::move(last_launch)) {}
  OwnedExec(OwnedExec&&) noexcept = default;
  OwnedExec& operator=(OwnedExec&& other) noexcept;
  ~OwnedExec();

  [[nodiscard]] CUresult launch(CUstream stream) const noexcept;

  [[nodiscard]] CUgraphExec get() const noexcept { return exec_.get(); }
  [[nodiscard]] const Context& context() const noexcept { return exec_.context(); }
  CUgraphExec release() noexcept { return exec_.release(); }
  explicit operator bool() const noexcept { return static_cast<bool>(exec_); }

 private:
  [[nodiscard]] bool in_flight() const noexcept;

  Owned<CUgraphExec, &Driver::exec_destroy> exec_;
  OwnedEvent last_launch_;  ///< One is enough, since an executable never overlaps itself.
};

}  // namespace capgraph::detail
