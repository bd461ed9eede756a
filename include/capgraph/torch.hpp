#pragma once

// Optional, and not part of capgraph.hpp: only this header needs LibTorch.

#include <torch/headeronly/version.h>
#if TORCH_VERSION_MAJOR == 2 && TORCH_VERSION_MINOR < 10
#error "<capgraph/torch.hpp> needs LibTorch 2.10 or later"
#endif

#include <capgraph/detail/torch/typed_call.hpp>
#include <capgraph/error.hpp>
#include <capgraph/region.hpp>
#include <capgraph/torch_options.hpp>

#include <memory>
#include <type_traits>
#include <utility>

namespace capgraph {

/// Replays a LibTorch callable's GPU work as a CUDA graph, with the results of calling it. Only
/// the register `%gridid` differs: it repeats.
///
/// Arguments and results are tensors, `IValue`s and the values that `key` takes, alone or in an
/// optional, pair, tuple, array or vector. There is a graph for each key: the tensors' sizes,
/// strides, types and devices, the other arguments' values, and modes such as autocast.
///
/// A replay runs none of the callable's host code. So whatever changes between calls must be an
/// argument, or the values of a GPU tensor. A call that can't be a graph runs eagerly, and warns.
///
/// All members but moves and the destructor may be called from many threads. Whatever drops a
/// graph, the destructor included, first waits for the launches that use its memory.
template <class Callable>
class TorchFunction {
 public:
  /// Makes no CUDA call.
  /// @throws Error if the options make no sense.
  explicit TorchFunction(Callable callable, const TorchOptions& options = {},
                         Place place = Place::here())
      : callable_(std::move(callable)),
        state_(std::make_unique<detail::libtorch::FunctionState>(options, place)) {}

  /// Does the callable's work on the current stream. The callable gets its arguments as lvalues.
  /// @throws what the callable throws when it runs eagerly.
  template <class... Arguments>
  auto operator()(Arguments&&... arguments) const {
    CallOf<Arguments...> call(state(), callable_, arguments...);
    state().region.run(call);
    return call.take_result();
  }

  /// Makes the graph for such arguments now, and pins it against eviction. To let libraries set
  /// themselves up it runs the callable a few times, on copies of the arguments, and then takes
  /// back its operations' writes and random draws.
  /// @throws Error if the call can't be a graph; what the callable throws.
  template <class... Arguments>
  void prepare(Arguments&&... arguments) {
    CallOf<Arguments...> call(state(), callable_, arguments...);
    state().region.prepare(call);
  }

  /// From now on, a call without a graph runs eagerly. `prepare` still records.
  void freeze() { state().region.set_frozen(true); }
  void thaw() { state().region.set_frozen(false); }

  /// Drops the graph for such arguments, even if it was prepared.
  /// @returns whether there was one.
  template <class... Arguments>
  bool invalidate(Arguments&&... arguments) {
    const CallOf<Arguments...> call(state(), callable_, arguments...);
    return state().region.invalidate(call.key);
  }

  /// Drops every graph. Call it when the callable is to do other work for the same arguments, as
  /// after `module.eval()`. Counters and `freeze` stay.
  void reset() { state().region.reset(); }

  [[nodiscard]] Stats stats() const { return state().region.stats(); }

 private:
  template <class... Arguments>
  using CallOf = detail::libtorch::TypedCall<Callable, std::remove_reference_t<Arguments>...>;

  [[nodiscard]] detail::libtorch::FunctionState& state() const {
    if (!state_) {
      throw Error(cudaErrorInvalidValue, "the TorchFunction is empty: it was moved from.");
    }
    return *state_;
  }

  mutable Callable callable_;
  std::unique_ptr<detail::libtorch::FunctionState> state_;
};

}  // namespace capgraph
