#pragma once

#include <capgraph/detail/adapter.hpp>
#include <capgraph/detail/torch/operations.hpp>

namespace capgraph::detail::libtorch {

/// Notices work in a recording that isn't PyTorch's own, and so may write any tensor: kernels that
/// are launched between operations, and operations of extensions, whose schemas are often inferred.
class ForeignWork {
 public:
  explicit ForeignWork(cudaStream_t capturing)
      : stream_(capturing), last_node_(last_captured_node(capturing)) {}

  /// These two surround each operation and script.
  void enter() {
    if (depth_++ == 0) look();
  }
  void leave() {
    if (--depth_ == 0) last_node_ = last_captured_node(stream_);
  }

  void see(const Operation& operation) {
    found_ = found_ || operation.name().rfind("aten::", 0) != 0;
  }

  /// Call it when the callable has returned.
  void look() { found_ = found_ || last_captured_node(stream_) != last_node_; }

  [[nodiscard]] bool was_found() const noexcept { return found_; }

 private:
  cudaStream_t stream_;
  const void* last_node_;
  int depth_ = 0;
  bool found_ = false;
};

}  // namespace capgraph::detail::libtorch
