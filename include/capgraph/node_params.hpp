#pragma once

#include <capgraph/detail/host_call.hpp>
#include <capgraph/kernel_params.hpp>
#include <capgraph/place.hpp>

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

namespace capgraph {

/// A copy of any form. The direction follows from the addresses, so `kind` is ignored.
struct CopyParams {
  cudaMemcpy3DParms parms{};

  /// Pitched pointers or arrays, with CUDA's rules for units.
  explicit CopyParams(const cudaMemcpy3DParms& three_d) : parms(three_d) {}

  CopyParams(void* to, const void* from, std::size_t bytes);

  /// @throws Error if `symbol` isn't a device variable, or the range runs past its end.
  template <class Symbol>
  static CopyParams to_symbol(Symbol& symbol, const void* from, std::size_t bytes,
                              std::size_t offset = 0, Place place = Place::here()) {
    return {symbol_address(&symbol, bytes, offset, place), from, bytes};
  }

  template <class Symbol>
  static CopyParams from_symbol(void* to, Symbol& symbol, std::size_t bytes, std::size_t offset = 0,
                                Place place = Place::here()) {
    return {to, symbol_address(&symbol, bytes, offset, place), bytes};
  }

 private:
  static void* symbol_address(const void* symbol, std::size_t bytes, std::size_t offset,
                              Place place);
};

/// `{address, value, bytes}` is a plain memset; the rest make it wider or 2-D.
struct MemsetParams {
  void* destination = nullptr;
  unsigned value = 0;
  std::size_t width = 0;  ///< In elements.
  std::size_t height = 1;
  std::size_t pitch = 0;      ///< Bytes from row to row.
  unsigned element_size = 1;  ///< 1, 2 or 4.
};

/// A host callback. It runs on a driver thread, and must not call CUDA.
class HostParams {
 public:
  /// The graph and its executables own the callable. What it throws is logged as a warning.
  template <class Callable, std::enable_if_t<std::is_invocable_v<std::decay_t<Callable>&>, int> = 0>
  explicit HostParams(Callable&& callable, Place place = Place::here())
      : owner_(detail::HostCall::make(std::forward<Callable>(callable), place)),
        function_(detail::HostCall::run),
        data_(owner_.get()) {}

  /// A raw callback. `user_data` must outlive its runs.
  HostParams(cudaHostFn_t callback, void* user_data);

  [[nodiscard]] cudaHostFn_t function() const noexcept { return function_; }
  [[nodiscard]] void* data() const noexcept { return data_; }

 private:
  friend class detail::DriverParams;

  std::shared_ptr<detail::HostCall> owner_;
  cudaHostFn_t function_;
  void* data_;
};

struct EmptyParams {};

struct EventRecordParams {
  cudaEvent_t event = nullptr;
};

struct EventWaitParams {
  cudaEvent_t event = nullptr;
};

struct AllocationParams {
  std::size_t bytes = 0;
  std::optional<cudaMemPoolProps> pool{};   ///< By default, memory of the current device.
  std::vector<cudaMemAccessDesc> access{};  ///< Other devices that may use it.
  void* pointer = nullptr;                  ///< Set in what `Node::allocation` returns.
};

struct FreeParams {
  void* pointer = nullptr;
};

/// Allocation, child-graph and conditional nodes have functions of their own in `GraphView`.
using NodeParams = std::variant<EmptyParams, KernelParams, CopyParams, MemsetParams, HostParams,
                                EventRecordParams, EventWaitParams, FreeParams>;

}  // namespace capgraph
