#pragma once

#include "common/recent_keys.hpp"

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace capgraph::detail {

/// Decides how many launches to gather before sending them. A burst is a run of launches that no
/// other call interrupts.
///
/// A burst's segments start short, so that the GPU starts early, and then grow. They shrink again
/// before a slow host waits, so that the GPU has little left to do by then. Equal bursts get equal
/// segments, so that each finds an executable that needs no patch.
class SegmentSizer {
 public:
  /// @param patience how long a segment may usually take to gather.
  explicit SegmentSizer(std::chrono::nanoseconds patience) noexcept : patience_(patience) {}

  [[nodiscard]] bool in_burst() const noexcept { return in_burst_; }

  /// The length at which to send the burst's next segment.
  [[nodiscard]] std::size_t next_length() const noexcept;

  /// Whether the next segment, of this length, is neither the burst's first nor its expected last.
  /// The GPU may be waiting for the first, and the host is about to need the last.
  [[nodiscard]] bool is_mid_burst(std::size_t length) const noexcept;

  /// @param gathering how long its launches took to come; ignored for one or two.
  void sent(std::size_t length, std::chrono::nanoseconds gathering) noexcept;

  /// @param host_waited whether it has waited for the GPU since the last burst.
  void start_burst(const void* kernel, bool host_waited) noexcept;
  void end_burst() noexcept;

  /// Expects nothing of the bursts to come.
  void forget() noexcept;

 private:
  struct History {
    std::uint32_t length = 0;
    bool repeated = false;
    bool precedes_wait = false;
  };

  [[nodiscard]] std::chrono::nanoseconds patience_for(std::size_t length) const noexcept;
  void shrink_if_slow(std::size_t length, std::chrono::nanoseconds gathering) noexcept;
  void grow_if_quick(std::chrono::nanoseconds per_launch) noexcept;
  void note_pace(std::chrono::nanoseconds per_launch) noexcept;

  std::chrono::nanoseconds patience_;
  RecentValues<256, History> histories_;
  std::size_t burst_ = 1;  ///< The key of the present or the latest one.
  History history_;        ///< Of that burst.
  std::size_t burst_length_ = 0;
  std::size_t longest_ = 128;
  int slow_segments_ = 0;  ///< Less the others since.
  int full_segments_ = 0;  ///< Of the longest length, since growth was last considered.
  std::chrono::nanoseconds total_pace_{};  ///< Of those.
  int slowness_ = 0;
  bool slow_host_ = false;
  bool in_burst_ = false;
  bool after_wait_ = false;
};

}  // namespace capgraph::detail
