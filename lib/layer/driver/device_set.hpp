#pragma once

#include <cuda.h>

#include <cstdint>

namespace capgraph::detail {

/// Some of the machine's GPUs. Beyond 64 of them, it may seem to hold more than it does.
class DeviceSet {
 public:
  constexpr DeviceSet() noexcept = default;
  constexpr explicit DeviceSet(CUdevice device) noexcept
      : bits_(std::uint64_t{1} << (static_cast<unsigned>(device) % 64)) {}

  [[nodiscard]] static constexpr DeviceSet all() noexcept {
    DeviceSet set;
    set.bits_ = ~set.bits_;
    return set;
  }

  [[nodiscard]] constexpr bool has(CUdevice device) const noexcept {
    return (bits_ & DeviceSet(device).bits_) != 0;
  }
  [[nodiscard]] constexpr bool is_empty() const noexcept { return bits_ == 0; }
  [[nodiscard]] constexpr bool has_several() const noexcept { return (bits_ & (bits_ - 1)) != 0; }

  constexpr DeviceSet& operator|=(DeviceSet other) noexcept {
    bits_ |= other.bits_;
    return *this;
  }

 private:
  std::uint64_t bits_ = 0;
};

}  // namespace capgraph::detail
