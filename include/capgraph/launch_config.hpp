#pragma once

#include <vector_types.h>

#include <limits>
#include <optional>
#include <type_traits>

namespace capgraph {
namespace detail {

/// A value that doesn't fit becomes one that CUDA rejects, rather than wrapping into a valid one.
template <class Integer>
constexpr unsigned saturate(Integer value) noexcept {
  constexpr unsigned most = std::numeric_limits<unsigned>::max();
  const auto wide = static_cast<unsigned long long>(value);
  return wide > most ? most : static_cast<unsigned>(wide);
}

template <class... Types>
using IfIntegers =
    std::enable_if_t<((std::is_integral_v<Types> || std::is_enum_v<Types>) && ...), int>;

}  // namespace detail

/// The size of a grid, block or cluster: a `dim3`, or one to three integers of any type.
struct Extent : dim3 {
  Extent(dim3 size) noexcept : dim3(size) {}

  template <class X, class Y = unsigned, class Z = unsigned, detail::IfIntegers<X, Y, Z> = 0>
  Extent(X width, Y height = 1, Z depth = 1) noexcept
      : dim3(detail::saturate(width), detail::saturate(height), detail::saturate(depth)) {}
};

/// How to launch a kernel. `{grid, block}` makes one; the setters chain.
class LaunchConfig {
 public:
  template <class Bytes = unsigned, detail::IfIntegers<Bytes> = 0>
  LaunchConfig(Extent grid, Extent block, Bytes shared_bytes = 0) noexcept
      : grid_(grid), block_(block), shared_bytes_(detail::saturate(shared_bytes)) {}

  /// Blocks per thread-block cluster; needs compute capability 9.0.
  LaunchConfig& cluster(Extent size) noexcept {
    cluster_ = size;
    return *this;
  }

  /// Lets the kernel synchronise its whole grid.
  LaunchConfig& cooperative(bool on = true) noexcept {
    cooperative_ = on;
    return *this;
  }

  /// Overrides the stream's priority. Lower numbers run first.
  LaunchConfig& priority(int level) noexcept {
    priority_ = level;
    return *this;
  }

  /// Lets the kernel start before the one ahead of it has finished. It must call
  /// `capgraph::wait_for_previous()` before it touches memory that earlier work uses. That call
  /// is empty below compute capability 9.0, so this is ignored for a kernel compiled for less.
  LaunchConfig& programmatic(bool on = true) noexcept {
    programmatic_ = on;
    return *this;
  }

  [[nodiscard]] dim3 grid() const noexcept { return grid_; }
  [[nodiscard]] dim3 block() const noexcept { return block_; }
  [[nodiscard]] unsigned shared_bytes() const noexcept { return shared_bytes_; }
  /// All zeros if none was set.
  [[nodiscard]] dim3 cluster_size() const noexcept { return cluster_; }
  [[nodiscard]] bool is_cooperative() const noexcept { return cooperative_; }
  [[nodiscard]] std::optional<int> priority_level() const noexcept { return priority_; }
  [[nodiscard]] bool is_programmatic() const noexcept { return programmatic_; }
  [[nodiscard]] bool empty() const noexcept { return grid_.x == 0 || grid_.y == 0 || grid_.z == 0; }

 private:
  dim3 grid_;
  dim3 block_;
  unsigned shared_bytes_;
  dim3 cluster_{0, 0, 0};
  std::optional<int> priority_;
  bool cooperative_ = false;
  bool programmatic_ = false;
};

}  // namespace capgraph
