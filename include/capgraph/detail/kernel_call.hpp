#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstdint>
#include <memory>
#include <type_traits>

namespace capgraph::detail {

struct KernelRef {
  enum class Kind : std::uint32_t {
    symbol,    ///< The host address of a `__global__` function.
    compiled,  ///< The `cudaKernel_t` that the runtime made for such a function.
    watched,   ///< A `CUfunction` whose unloading the layer will see.
    kernel,    ///< A `cudaKernel_t` loaded at run time.
    function,  ///< A `CUfunction` loaded at run time.
  };
  const void* handle = nullptr;
  Kind kind = Kind::symbol;

  template <class... Params>
  static KernelRef to(void (*symbol)(Params...)) noexcept {
    return {reinterpret_cast<const void*>(symbol), Kind::symbol};
  }
  static KernelRef to(cudaKernel_t kernel) noexcept { return {kernel, Kind::kernel}; }
  static KernelRef to(cudaFunction_t function) noexcept { return {function, Kind::function}; }

  /// It can be unloaded, and its handle given to other code.
  [[nodiscard]] bool loaded_at_run_time() const noexcept { return kind >= Kind::kernel; }
};

/// Borrowed arguments. `sizes` lives as long as the process.
struct Arguments {
  void* const* values;
  const std::uint32_t* sizes;
  std::uint32_t count;
};

/// Points at variables that hold a kernel's arguments.
template <class... Params>
class ArgumentList {
 public:
  explicit ArgumentList(Params&... values) noexcept : values_{std::addressof(values)...} {}
  operator Arguments() const noexcept { return {values_.data(), sizes.data(), sizeof...(Params)}; }

 private:
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a pointer argument's size is what is wanted.
  static constexpr std::array<std::uint32_t, sizeof...(Params) + 1> sizes = {sizeof(Params)..., 0};
  std::array<void*, sizeof...(Params) + 1> values_;
};

template <class T>
struct Identity {
  using Type = T;
};

/// Takes its type from the kernel, so an argument converts just as in a call of that kernel.
template <class T>
using Parameter = typename Identity<T>::Type;

template <class Handle>
using IfLoadedKernel =
    std::enable_if_t<std::is_same_v<Handle, cudaKernel_t> || std::is_same_v<Handle, cudaFunction_t>,
                     int>;

}  // namespace capgraph::detail
