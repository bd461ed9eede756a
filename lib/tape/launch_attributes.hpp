#pragma once

#include "common/driver_table.hpp"

#include <capgraph/launch_config.hpp>

#include <array>
#include <cstdint>
#include <cstring>

namespace capgraph::detail {

/// A few attributes, as the driver takes them.
struct AttributeList {
  std::array<CUlaunchAttribute, 8> items;
  unsigned count = 0;

  /// Returns the new attribute's value, zeroed.
  CUlaunchAttributeValue& add(CUlaunchAttributeID id) noexcept;

  [[nodiscard]] const CUlaunchAttribute* begin() const noexcept { return items.data(); }
  [[nodiscard]] const CUlaunchAttribute* end() const noexcept { return items.data() + count; }
};

/// The attributes of a launch that a tape can hold, packed so that they compare and hash as bytes.
/// A patch can change none of them.
class LaunchAttributes {
 public:
  LaunchAttributes() = default;
  explicit LaunchAttributes(const LaunchConfig& config) noexcept;

  /// @returns false for an attribute that a tape can't hold.
  [[nodiscard]] bool add(const CUlaunchAttribute& attribute) noexcept;

  [[nodiscard]] bool has(CUlaunchAttributeID id) const noexcept {
    return (present_ >> id & 1U) != 0;
  }

  /// Zeros for none.
  [[nodiscard]] dim3 cluster() const noexcept { return {cluster_[0], cluster_[1], cluster_[2]}; }

  [[nodiscard]] AttributeList to_driver() const noexcept;

  bool operator==(const LaunchAttributes& other) const noexcept {
    return std::memcmp(this, &other, sizeof other) == 0;
  }

 private:
  void set(CUlaunchAttributeID id, bool on = true) noexcept {
    present_ = (present_ & ~(1U << id)) | (static_cast<unsigned>(on) << id);
  }

  std::uint32_t present_ = 0;  ///< A bit for each id.
  std::array<std::uint32_t, 3> cluster_{};
  std::int32_t priority_ = 0;
  std::uint8_t scheduling_policy_ = 0;
  std::uint8_t sync_domain_ = 0;
  std::uint16_t carveout_ = 0;
};

/// By number, since the headers of CUDA 12 lack it.
inline constexpr int nvlink_hint_id = 16;

/// What a launch inherits from its stream, and a graph's node must therefore be given. Attributes
/// at their defaults are left out, and so are those that the card refuses, which no stream of its
/// has.
/// @param with_nvlink_hint most drivers refuse that one, and tools report each refusal.
[[nodiscard]] CUresult read_stream_attributes(const Driver& cuda, CUstream stream,
                                              AttributeList& attributes,
                                              bool with_nvlink_hint = false) noexcept;

}  // namespace capgraph::detail
