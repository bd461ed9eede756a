#pragma once

#include <capgraph/detail/torch/tensor_log.hpp>

namespace capgraph::detail::libtorch {

/// How each launch of a graph makes the tensors that it returns. They alias what the callable's
/// results would alias.
class ResultPlan {
 public:
  ResultPlan() = default;

  /// @param arguments those that the callable was recorded with.
  ResultPlan(const TensorPointers& results, const TensorPointers& arguments, TensorLog& log) {
    for (const at::Tensor* result : results) {
      const TensorLog::Memory& memory = *log.find(storage_of(*result));
      if (memory.origin == TensorLog::Origin::argument && result->numel() != 0) {
        alias_arguments_ = true;
        steps_.push_back(alias_of_argument(*result, arguments));
      } else if (memory.origin != TensorLog::Origin::argument && memory.is_kept()) {
        steps_.push_back({Source::outside, 0, 0, *result});
      } else {
        steps_.push_back({Source::graph, made_.size()});
        made_.push_back(*result);
      }
    }
    // Only now, since a new view is one more owner of its memory. The plan mustn't keep the
    // callable's own tensor alive, or its replacement would go unnoticed.
    for (Step& step : steps_) {
      if (step.source == Source::outside) step.model = view_of(step.model);
    }
    placements_ = place(pointers_to(made_));
  }

  /// False if a result reaches beyond the argument whose memory it shares.
  [[nodiscard]] bool is_sound() const { return sound_; }

  [[nodiscard]] bool alias_arguments() const { return alias_arguments_; }

  /// Whether `tensor` is in the memory where each launch leaves its results.
  [[nodiscard]] bool overwrite(const at::Tensor& tensor) const {
    return std::any_of(made_.begin(), made_.end(),
                       [&](const at::Tensor& made) { return made.is_alias_of(tensor); });
  }

  /// @param copy whether to copy what the graph's next launch would overwrite.
  [[nodiscard]] Tensors produce(const TensorPointers& arguments, bool copy) const {
    Tensors made;
    if (copy) {
      const TensorPointers originals = pointers_to(made_);
      made = allocate_like(originals, placements_);
      copy_all(made, originals, placements_);
    } else {
      // Views, so that the caller can reshape them in place.
      for (const at::Tensor& tensor : made_) made.push_back(view_of(tensor));
    }

    Tensors results;
    for (const Step& step : steps_) {
      switch (step.source) {
        case Source::graph: results.push_back(made[step.index]); break;
        case Source::argument: results.push_back(*arguments[step.index]); break;
        case Source::view_of_argument:
          results.push_back(view_of_argument(*arguments[step.index], step));
          break;
        case Source::outside: results.push_back(view_of(step.model)); break;
      }
    }
    return results;
  }

 private:
  enum class Source { graph, argument, view_of_argument, outside };

  struct Step {
    Source source;
    std::size_t index = 0;
    std::int64_t offset = 0;  ///< In bytes, from the argument's first element.
    at::Tensor model{};
  };

  Step alias_of_argument(const at::Tensor& result, const TensorPointers& arguments) {
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (arguments[i]->is_same(result)) return {Source::argument, i};
    }
    const Span part(result);
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const Span whole(*arguments[i]);
      if (part.begin < whole.begin || part.end > whole.end) continue;
      // On the meta device, so that it holds none of the caller's memory.
      return {
          Source::view_of_argument, i, part.begin - whole.begin,
          at::empty_strided(result.sizes(), result.strides(), result.options().device(at::kMeta))};
    }
    sound_ = false;
    return {Source::argument};
  }

  static at::Tensor view_of_argument(const at::Tensor& argument, const Step& step) {
    const at::Tensor& model = step.model;
    const std::int64_t bytes = argument.storage_offset() * argument.element_size() + step.offset;
    const std::int64_t offset = bytes / model.element_size();
    if (model.dtype() == argument.dtype()) {
      return argument.as_strided(model.sizes(), model.strides(), offset);
    }
    return at::empty({0}, argument.options().dtype(model.dtype()))
        .set_(argument.storage(), offset, model.sizes(), model.strides());
  }

  std::vector<Step> steps_;
  Tensors made_;
  Placements placements_;
  bool sound_ = true;
  bool alias_arguments_ = false;
};

}  // namespace capgraph::detail::libtorch
