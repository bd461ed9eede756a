#pragma once

#include <capgraph/detail/torch/outside_tensors.hpp>

#include <unordered_map>

namespace capgraph::detail::libtorch {

/// Where each tensor of one run of a callable came from, and who has it afterwards.
class TensorLog {
 public:
  enum class Origin {
    argument,
    made,     ///< By an operation of the run.
    outside,  ///< Neither. Mostly it was there before, but fused kernels' results count too.
  };

  struct Memory {
    WeakStorage storage;
    Origin origin;
    c10::Storage held{};
    bool written = false;
    /// The owners that aren't the callable's doing: the log, the caller and the result.
    std::size_t known_owners = 0;
    bool tensor_is_kept = false;

    /// After `settle`: whether the callable has kept it, or someone had it before.
    [[nodiscard]] bool is_kept() const {
      return tensor_is_kept || storage.use_count() > known_owners;
    }
  };

  /// @param holding whether to keep outside memory allocated, for work that hasn't run yet.
  TensorLog(const TensorPointers& arguments, bool holding) : holding_(holding) {
    for (const at::Tensor* argument : arguments) {
      memory_of(*argument, Origin::argument).known_owners = argument->storage().use_count();
      Known& known = name(*argument);
      known.is_argument = true;
      known.known_owners = argument->use_count();
    }
  }

  /// @returns the tensor's number, which is the same in every run that does the same work.
  std::size_t used(const at::Tensor& tensor) {
    const auto known = tensors_.find(tensor.unsafeGetTensorImpl());
    if (known != tensors_.end()) return known->second.number;
    if (memory_of(tensor, Origin::outside).origin != Origin::made) outside_.emplace_back(tensor);
    return name(tensor).number;
  }

  void made(const at::Tensor& tensor) {
    memory_of(tensor, Origin::made);
    name(tensor);
  }

  /// Null for memory that only the inside of an operation has seen.
  [[nodiscard]] Memory* find(const c10::StorageImpl* storage) {
    const auto found = memories_.find(storage);
    return found != memories_.end() ? &found->second : nullptr;
  }

  /// Counts the references that the result holds. Call it once, when the run has ended, with every
  /// tensor of the result `used`, and before anything else has been given one of them.
  void settle(const TensorPointers& results) {
    std::unordered_map<c10::TensorImpl*, std::size_t> references;
    for (const at::Tensor* result : results) {
      if (!result->has_storage()) continue;
      const bool first = references[result->unsafeGetTensorImpl()]++ == 0;
      if (first && result->is_view() && !is_argument(*result)) {
        ++references[result->_base().unsafeGetTensorImpl()];
      }
    }
    for (auto& [tensor, known] : tensors_) {
      if (!known.is_argument) continue;
      const std::size_t owners = known.known_owners + references[tensor];
      if (known.tensor.use_count() > owners) kept_an_argument_ = true;
      references.erase(tensor);
    }
    // NOLINTNEXTLINE(bugprone-nondeterministic-pointer-iteration-order): it only counts.
    for (const auto& [tensor, count] : references) {
      Memory* const memory = find(tensor->unsafe_storage().unsafeGetStorageImpl());
      // The base of a view of an argument may be the caller's own.
      if (memory == nullptr ||
          (memory->origin == Origin::argument && tensors_.count(tensor) == 0)) {
        continue;
      }
      ++memory->known_owners;
      if (c10::raw::intrusive_ptr::use_count(tensor) > count) memory->tensor_is_kept = true;
    }
    for (const auto& [address, memory] : memories_) {
      if (memory.origin == Origin::argument && memory.is_kept()) kept_an_argument_ = true;
    }
  }

  /// Also true if another thread took a reference to an argument during the run.
  [[nodiscard]] bool kept_an_argument() const { return kept_an_argument_; }
  [[nodiscard]] const std::vector<OutsideTensor>& outside() const { return outside_; }

  template <class Visit>
  void for_each_memory(Visit visit) const {
    for (const auto& entry : memories_) visit(entry.second);
  }

 private:
  struct Known {
    WeakTensor tensor;
    std::size_t number;
    bool is_argument = false;
    std::size_t known_owners = 0;
  };

  [[nodiscard]] bool is_argument(const at::Tensor& tensor) const {
    const auto known = tensors_.find(tensor.unsafeGetTensorImpl());
    return known != tensors_.end() && known->second.is_argument;
  }

  Known& name(const at::Tensor& tensor) {
    const Known known{WeakTensor(tensor.getIntrusivePtr()), tensors_.size()};
    return tensors_.emplace(tensor.unsafeGetTensorImpl(), known).first->second;
  }

  Memory& memory_of(const at::Tensor& tensor, Origin origin) {
    if (Memory* const known = find(storage_of(tensor))) return *known;
    Memory memory{tensor.storage().getWeakStorageImpl(), origin};
    if (holding_ && origin == Origin::outside) {
      memory.held = tensor.storage();
      memory.known_owners = 1;
    }
    return memories_.emplace(storage_of(tensor), std::move(memory)).first->second;
  }

  bool holding_;
  bool kept_an_argument_ = false;
  std::unordered_map<c10::TensorImpl*, Known> tensors_;
  std::unordered_map<const c10::StorageImpl*, Memory> memories_;
  std::vector<OutsideTensor> outside_;
};

}  // namespace capgraph::detail::libtorch
