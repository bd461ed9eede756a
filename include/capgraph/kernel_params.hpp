#pragma once

#include <capgraph/detail/kernel_call.hpp>
#include <capgraph/detail/small_vector.hpp>
#include <capgraph/launch_config.hpp>
#include <capgraph/place.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace capgraph {
namespace detail {
class DriverParams;
}  // namespace detail

/// A kernel node's launch, with a copy of its arguments. They are given, checked and converted as
/// in `capgraph::launch`.
class KernelParams {
 public:
  template <class... Params>
  KernelParams(const LaunchConfig& launch_config, void (*kernel)(Params...),
               detail::Parameter<Params>... arguments)
      : KernelParams(detail::KernelRef::to(kernel), launch_config,
                     detail::ArgumentList<Params...>(arguments...)) {}

  template <class Handle, class... Args, detail::IfLoadedKernel<Handle> = 0>
  KernelParams(const LaunchConfig& launch_config, Handle kernel, Args... arguments)
      : KernelParams(detail::KernelRef::to(kernel), launch_config,
                     detail::ArgumentList<Args...>(arguments...)) {
    static_assert((std::is_trivially_copyable_v<Args> && ...),
                  "a kernel's arguments must be trivially copyable");
  }

  /// In a new node, `programmatic()` makes the edges from the kernels that it follows programmatic.
  LaunchConfig config;

  /// Demangled, with its parameter list.
  [[nodiscard]] std::string name(Place place = Place::here()) const;

  [[nodiscard]] std::size_t argument_count() const noexcept { return sizes_.size(); }
  [[nodiscard]] std::vector<std::byte> argument_bytes(std::size_t index,
                                                      Place place = Place::here()) const;

  /// @throws Error if there is no such argument, or it has another size than `T`.
  template <class T>
  [[nodiscard]] T argument(std::size_t index, Place place = Place::here()) const {
    static_assert(std::is_trivially_copyable_v<T>);
    T value;
    read(index, &value, sizeof(T), place);  // NOLINT(bugprone-sizeof-expression)
    return value;
  }

  template <class T>
  void set_argument(std::size_t index, const T& value, Place place = Place::here()) {
    static_assert(std::is_trivially_copyable_v<T>);
    write(index, &value, sizeof(T), place);  // NOLINT(bugprone-sizeof-expression)
  }

 private:
  friend class Node;
  friend class detail::DriverParams;

  KernelParams(detail::KernelRef kernel, const LaunchConfig& launch_config,
               const detail::Arguments& arguments);

  [[nodiscard]] std::size_t offset(std::size_t index, Place place) const;
  [[nodiscard]] std::size_t offset(std::size_t index, std::size_t size, Place place) const;
  void read(std::size_t index, void* value, std::size_t size, Place place) const;
  void write(std::size_t index, const void* value, std::size_t size, Place place);

  detail::KernelRef kernel_;
  detail::SmallVector<std::uint32_t, 8> sizes_;
  detail::SmallVector<std::byte, 64> bytes_;
};

}  // namespace capgraph
