#pragma once

#include <capgraph/detail/adapter.hpp>
#include <capgraph/detail/torch/arguments.hpp>

namespace capgraph::detail::libtorch {

/// The fixed memory that a graph has in place of its arguments, and the copies to and from it.
///
/// Only the bytes that a launch changes are copied back. Another stream may be writing the rest, as
/// when each has its own rows of a cache.
class ArgumentBuffers {
 public:
  /// The result is what the callable is to be recorded with.
  const Tensors& allocate(const TensorPointers& arguments, const Placements& placements) {
    tensors_ = allocate_arguments(arguments, placements);
    placements_ = placements;
    for (const at::Tensor& tensor : tensors_) {
      const at::Tensor bytes = bytes_of(tensor);
      spans_.push_back({bytes, at::empty({bytes.numel()}, bytes.options())});
    }
    return tensors_;
  }

  /// 0 if arguments aren't copied.
  [[nodiscard]] std::size_t size() const noexcept { return spans_.size(); }

  void expect_write(std::size_t index) { spans_[index].may_be_written = true; }
  [[nodiscard]] bool may_be_written(std::size_t index) const {
    return spans_[index].may_be_written;
  }

  void copy_in(const TensorPointers& arguments) const {
    copy_all(tensors_, arguments, placements_);
    for (const Bytes& span : spans_) {
      if (span.before.defined()) copy_elements(span.before, span.now);
    }
  }

  /// The first call waits for the stream.
  void copy_back(const TensorPointers& arguments, cudaStream_t stream) {
    for (std::size_t i = 0; i < spans_.size(); ++i) {
      Bytes& span = spans_[i];
      if (!span.before.defined()) continue;
      // Some of PyTorch's operations write without declaring it, so look at what happened.
      if (span.now.numel() == 0 || (!span.may_be_written && span.now.equal(span.before))) {
        span.before.reset();
        continue;
      }
      span.may_be_written = true;
      copy_changed_bytes(stream, arguments[i]->mutable_data_ptr(), span.now.const_data_ptr(),
                         span.before.const_data_ptr(), span.now.nbytes());
    }
  }

 private:
  struct Bytes {
    at::Tensor now;
    at::Tensor before;  ///< Undefined once the argument is known to be only read.
    bool may_be_written = false;
  };

  Tensors tensors_;
  Placements placements_;
  std::vector<Bytes> spans_;
};

}  // namespace capgraph::detail::libtorch
