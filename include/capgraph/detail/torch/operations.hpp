#pragma once

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/record_function.h>

#include <atomic>
#include <cstdint>
#include <exception>
#include <optional>
#include <unordered_set>
#include <vector>

// Hearing of each PyTorch operation that a thread runs, through the profiler's callbacks.
namespace capgraph::detail::libtorch {

#ifdef NDEBUG
inline c10::ArrayRef<const c10::IValue> inputs_of(const at::RecordFunction& call) {
  return call.inputs();
}
#else
// Without NDEBUG, `inputs()` asserts a flag that only a debug build of LibTorch sets, and so throws
// with a released one. An explicit instantiation may name the private member that it returns.
inline c10::ArrayRef<const c10::IValue> inputs_of(const at::RecordFunction& call);
template <auto Member>
struct InputsReader {
  friend c10::ArrayRef<const c10::IValue> inputs_of(const at::RecordFunction& call) {
    return call.*Member;
  }
};
template struct InputsReader<&at::RecordFunction::inputs_>;
#endif

struct Operation {
  c10::OperatorHandle handle;
  c10::ArrayRef<const c10::IValue> values;  ///< Its arguments before it, its results after.
  int depth;                                ///< 0 unless another operation called it.

  [[nodiscard]] const std::string& name() const { return handle.schema().name(); }

  [[nodiscard]] bool writes(std::size_t argument) const {
    const c10::Argument& declared = handle.schema().arguments()[argument];
    if (declared.alias_info() != nullptr && declared.alias_info()->isWrite()) return true;
    // Batch normalisation updates these in training, though its schemas don't say so.
    if (declared.name() != "running_mean" && declared.name() != "running_var") return false;
    const std::optional<int> training = handle.schema().argumentIndexWithName("training");
    return !training || values[static_cast<std::size_t>(*training)].toBool();
  }

  [[nodiscard]] bool is_matrix_product() const {
    return name() == "aten::mm" || name() == "aten::addmm" || name() == "aten::bmm" ||
           name() == "aten::baddbmm";
  }

  /// Attention and dropout are tagged as random even where their arguments turn that off. Another
  /// thread's draw during one of those mustn't be taken for this thread's.
  [[nodiscard]] bool may_draw() const {
    if (!handle.hasTag(at::Tag::nondeterministic_seeded)) return false;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::string& name = handle.schema().arguments()[i].name();
      const bool is_off = values[i].isBool() ? !values[i].toBool()
                                             : values[i].isDouble() && values[i].toDouble() == 0;
      if (is_off && (name == "train" || name == "dropout" || name == "dropout_p")) return false;
    }
    return true;
  }
};

/// Calls `visit` with each defined tensor in an operation's argument or result.
template <class Visit>
void for_each_tensor(const c10::IValue& value, const Visit& visit) {
  if (value.isTensor() && value.toTensor().defined()) visit(value.toTensor());
  if (!value.isList()) return;
  for (const c10::IValue& item : value.toListRef()) for_each_tensor(item, visit);
}

/// The same for a TorchScript function's argument, which may be a whole module.
template <class Visit>
void for_each_reachable_tensor(const c10::IValue& value, std::unordered_set<const void*>& seen,
                               const Visit& visit) {
  const auto search = [&](const auto& parts) {
    if (!seen.insert(value.internalToPointer()).second) return;
    for (const c10::IValue& part : parts) for_each_reachable_tensor(part, seen, visit);
  };
  if (value.isTensor() && value.toTensor().defined()) visit(value.toTensor());
  if (value.isList()) search(value.toListRef());
  if (value.isTuple()) search(value.toTupleRef().elements());
  if (value.isObject()) search(value.toObjectRef().slots());
  if (value.isGenericDict()) {
    std::vector<c10::IValue> items;
    for (const auto& entry : value.toGenericDict()) items.push_back(entry.value());
    search(items);
  }
}

class OperationListener {
 public:
  /// Operations that these make themselves aren't reported.
  virtual void before(const Operation& operation) = 0;
  virtual void after(const Operation& operation) = 0;

  /// A TorchScript function. Its operations are reported too, except those that it has fused.
  virtual void before_script(c10::ArrayRef<const c10::IValue> arguments) = 0;
  virtual void after_script() = 0;

 protected:
  ~OperationListener() = default;
};

/// Reports this thread's operations while it lives. A thread has one at a time.
class OperationHook {
 public:
  explicit OperationHook(OperationListener& listener)
      : listener_(listener),
        handle_(at::addThreadLocalCallback(
            at::RecordFunctionCallback(on_start, on_end)
                .needsInputs(true)
                .needsOutputs(true)
                .scopes({at::RecordScope::FUNCTION, at::RecordScope::TORCHSCRIPT_FUNCTION}))) {
    current() = this;
  }
  OperationHook(const OperationHook&) = delete;
  OperationHook& operator=(const OperationHook&) = delete;
  ~OperationHook() {
    current() = nullptr;
    at::removeCallback(handle_);
  }

  /// Whether operations may have been handed to PyTorch's other threads, which inherit callbacks.
  [[nodiscard]] bool used_other_threads() const { return elsewhere() != elsewhere_before_; }

  /// What the listener threw. PyTorch would only have logged it.
  [[nodiscard]] const std::exception_ptr& thrown() const { return thrown_; }

 private:
  static OperationHook*& current() {
    thread_local OperationHook* hook = nullptr;
    return hook;
  }
  static std::atomic<std::uint64_t>& elsewhere() {
    static std::atomic<std::uint64_t> operations{0};
    return operations;
  }

  static std::unique_ptr<at::ObserverContext> on_start(const at::RecordFunction& call) {
    if (current() == nullptr) ++elsewhere();
    report(call, true);
    return nullptr;
  }
  static void on_end(const at::RecordFunction& call, at::ObserverContext* /*context*/) {
    report(call, false);
  }

  static void report(const at::RecordFunction& call, bool starting) {
    OperationHook* const hook = current();
    if (hook == nullptr || hook->reporting_) return;
    hook->reporting_ = true;
    try {
      if (call.scope() == at::RecordScope::FUNCTION) {
        hook->report_operation(call, starting);
      } else if (hook->depth_ == 0) {
        starting ? hook->listener_.before_script(inputs_of(call)) : hook->listener_.after_script();
      }
    } catch (...) {
      hook->thrown_ = std::current_exception();
    }
    hook->reporting_ = false;
  }

  void report_operation(const at::RecordFunction& call, bool starting) {
    const std::optional<c10::OperatorName> name = call.operator_name();
    const auto handle = name ? c10::Dispatcher::singleton().findSchema(*name) : std::nullopt;
    if (!handle) return;

    // TorchScript passes its whole stack, with the operation's values on top.
    const auto top = [](c10::ArrayRef<const c10::IValue> stack, std::size_t count) {
      return stack.slice(stack.size() - std::min(count, stack.size()));
    };
    if (starting) {
      const std::size_t count = handle->schema().arguments().size();
      listener_.before({*handle, top(inputs_of(call), count), depth_++});
    } else {
      const c10::ArrayRef<const c10::IValue> stack(call.outputs().data(), call.outputs().size());
      listener_.after({*handle, top(stack, handle->schema().returns().size()), --depth_});
    }
  }

  OperationListener& listener_;
  at::RecordFunctionGuard enabled_{true};
  at::CallbackHandle handle_;
  std::uint64_t elsewhere_before_ = elsewhere();
  int depth_ = 0;
  bool reporting_ = false;
  std::exception_ptr thrown_;
};

}  // namespace capgraph::detail::libtorch
