#pragma once

#include <capgraph/detail/torch/call.hpp>
#include <capgraph/key.hpp>

#include <functional>

namespace capgraph::detail::libtorch {

/// A call's arguments and result, with their types. Each of `Arguments` may be const.
template <class Callable, class... Arguments>
class TypedCall final : public Call {
 public:
  using Result = std::decay_t<std::invoke_result_t<Callable&, Arguments&...>>;

  TypedCall(FunctionState& state, Callable& callable, Arguments&... arguments)
      : Call(state), callable_(callable), callers_(arguments...) {
    (flatten(arguments, arguments_), ...);
    identify(&type_list<std::decay_t<const Arguments>...>);
  }

  Result take_result() {
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a call that returned has left one.
    if constexpr (!std::is_void_v<Result>) return std::move(result_).value();
  }

 private:
  using Stored = std::conditional_t<std::is_void_v<Result>, std::tuple<>, Result>;
  using Substitutes = std::tuple<WithTensors<Arguments>...>;
  static_assert(std::is_same_v<WithTensors<Stored>, Stored>,
                "a TorchFunction's result must own its tensors: return a vector, not an ArrayRef");

  void invoke() override {
    const auto call = [&](auto&... arguments) {
      if constexpr (std::is_void_v<Result>) {
        std::invoke(callable_, arguments...);
        result_.emplace();
      } else {
        result_.emplace(std::invoke(callable_, arguments...));
      }
    };
    if (substitutes_) {
      std::apply(call, *substitutes_);
    } else {
      std::apply(call, callers_);
    }
  }

  void substitute_arguments(const Tensors* tensors) override {
    substitutes_.reset();
    if (tensors == nullptr) return;
    TensorSupply supply(*tensors);
    substitutes_.emplace(with_tensors(callers_, supply));
  }

  [[nodiscard]] Flattened flatten_arguments() const override {
    Flattened flat;
    if (substitutes_) {
      flatten(*substitutes_, flat);
    } else {
      flatten(callers_, flat);
    }
    return flat;
  }

  [[nodiscard]] Flattened flatten_result() const override {
    Flattened flat;
    if (result_) flatten(*result_, flat);
    return flat;
  }

  [[nodiscard]] std::shared_ptr<const void> outline_result(const Tensors& blanks) const override {
    if (!result_) return nullptr;
    TensorSupply supply(blanks);
    return std::make_shared<const Stored>(with_tensors(*result_, supply));
  }

  void fill_result(const void* outline, const Tensors& tensors) override {
    TensorSupply supply(tensors);
    result_.emplace(with_tensors(*static_cast<const Stored*>(outline), supply));
  }

  void drop_result() override { result_.reset(); }

  Callable& callable_;
  std::tuple<Arguments&...> callers_;
  std::optional<Substitutes> substitutes_;
  std::optional<Stored> result_;
};

}  // namespace capgraph::detail::libtorch
