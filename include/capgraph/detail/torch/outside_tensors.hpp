#pragma once

#include <capgraph/detail/torch/layout.hpp>

#include <c10/core/GradMode.h>

#include <cstring>
#include <optional>
#include <vector>

namespace capgraph::detail::libtorch {

// A weak reference also keeps its object's address from being reused, so it can serve as a name.
using WeakTensor = c10::weak_intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>;
using WeakStorage = c10::weak_intrusive_ptr<c10::StorageImpl>;

/// A tensor that a callable used without being given it, such as a weight, as it was then. A graph
/// has its address, so the graph is stale once the tensor has been freed, moved or reshaped.
class OutsideTensor {
 public:
  explicit OutsideTensor(const at::Tensor& tensor)
      : tensor_(tensor.getIntrusivePtr()),
        storage_(tensor.storage().getWeakStorageImpl()),
        memory_(tensor.storage().data()),
        offset_(tensor.storage_offset()),
        sizes_(tensor.sizes()),
        strides_(tensor.strides()),
        requires_grad_(tensor.requires_grad()) {
    // A kernel gets such a tensor's value, not its address.
    if (tensor.is_cpu() && tensor.dim() == 0) {
      host_offset_ = offset_ * tensor.element_size();
      host_value_.assign(static_cast<const char*>(tensor.const_data_ptr()), tensor.itemsize());
    }
  }

  [[nodiscard]] c10::StorageImpl* storage() const { return storage_._unsafe_get_target(); }
  [[nodiscard]] const void* memory() const { return memory_; }
  [[nodiscard]] std::int64_t offset() const { return offset_; }
  [[nodiscard]] bool is_gone() const { return tensor_ && tensor_->expired(); }

  /// For a tensor that was only a passing alias of memory that stays.
  void follow_storage_only() { tensor_.reset(); }

  [[nodiscard]] bool is_unchanged(bool grad_mode) const {
    if (storage_.expired() || storage()->data() != memory_) return false;
    if (!host_value_.empty() && std::memcmp(static_cast<const char*>(memory_) + host_offset_,
                                            host_value_.data(), host_value_.size()) != 0) {
      return false;
    }
    if (!tensor_) return true;
    if (tensor_->expired()) return false;
    const c10::TensorImpl& now = *tensor_->_unsafe_get_target();
    return now.unsafe_storage().unsafeGetStorageImpl() == storage() &&
           now.storage_offset() == offset_ && now.sizes().equals(sizes_) &&
           now.strides().equals(strides_) && (!grad_mode || now.requires_grad() == requires_grad_);
  }

 private:
  std::optional<WeakTensor> tensor_;
  WeakStorage storage_;
  const void* memory_;
  std::int64_t offset_;
  at::DimVector sizes_;
  at::DimVector strides_;
  bool requires_grad_;
  std::int64_t host_offset_ = 0;
  std::string host_value_;
};

/// All of one graph's.
class OutsideTensors {
 public:
  void add(OutsideTensor tensor, bool written) {
    written_[tensor.storage()] = written;
    tensors_.push_back(std::move(tensor));
  }

  [[nodiscard]] bool are_unchanged() const {
    const bool grad_mode = c10::GradMode::is_enabled();
    return std::all_of(tensors_.begin(), tensors_.end(),
                       [&](const OutsideTensor& tensor) { return tensor.is_unchanged(grad_mode); });
  }

  /// Whether `argument` shares memory with one of them, and either is written. A copy of the
  /// argument would then behave differently.
  [[nodiscard]] bool conflict_with(const at::Tensor& argument, bool written) const {
    const auto found = written_.find(storage_of(argument));
    return found != written_.end() && (written || found->second);
  }

 private:
  std::vector<OutsideTensor> tensors_;
  ska::flat_hash_map<const c10::StorageImpl*, bool> written_;
};

}  // namespace capgraph::detail::libtorch
