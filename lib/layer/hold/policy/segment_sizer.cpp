#include "layer/hold/policy/segment_sizer.hpp"

#include "common/hash.hpp"

#include <algorithm>

namespace capgraph::detail {
namespace {

constexpr std::size_t least_limit = 2;
constexpr std::size_t greatest_limit = 128;
constexpr int slow_segments_to_shrink = 4;
/// Their mean pace decides. A loop's quick stretch mustn't move the ends of its other segments on
/// every pass, since each new segment needs its kernels patched in, or an executable of its own.
constexpr int full_segments_to_grow = 32;

/// A host that takes longer than this for each launch can't keep ahead of small kernels.
constexpr std::chrono::nanoseconds slow_pace{1'300};
constexpr std::size_t shortest_before_wait = 6;

/// The GPU runs a burst's last segment after the host has finished, so long ones pay only in a
/// long burst. After a wait the GPU is idle, so the first ones are shorter still.
std::size_t length_after(std::size_t sent, bool after_wait) {
  if (after_wait && sent < 3) return 3;
  if (after_wait && sent < 11) return 8;
  if (sent < (after_wait ? 27U : 16U)) return 16;
  if (sent < 240) return 32;
  return sent < 496 ? 64 : greatest_limit;
}

}  // namespace

void SegmentSizer::start_burst(const void* kernel, bool host_waited) noexcept {
  history_.precedes_wait = host_waited;
  histories_[burst_] = history_;
  // With the last burst's length, to tell apart the bursts of a loop that begin alike.
  burst_ = mix(mix(1, reinterpret_cast<std::uintptr_t>(kernel)), burst_length_);
  history_ = histories_[burst_];
  burst_length_ = 0;
  in_burst_ = true;
  after_wait_ = host_waited;
}

std::size_t SegmentSizer::next_length() const noexcept {
  std::size_t length = std::min(length_after(burst_length_, after_wait_), longest_);
  if (!history_.repeated || history_.length <= burst_length_) return length;
  const std::size_t left = history_.length - burst_length_;
  if (slow_host_ && history_.precedes_wait) {
    length = std::min(length, std::max(left / 2, shortest_before_wait));
  }
  // Where the burst is expected to end, there is no point in waiting, or in a short last segment.
  return left <= length + std::max<std::size_t>(length / 2, 2) ? left : length;
}

bool SegmentSizer::is_mid_burst(std::size_t length) const noexcept {
  const bool ends_burst = history_.repeated && history_.length == burst_length_ + length;
  return burst_length_ > 0 && !ends_burst;
}

void SegmentSizer::sent(std::size_t length, std::chrono::nanoseconds gathering) noexcept {
  burst_length_ += length;
  if (length < least_limit) return;
  if (length >= shortest_before_wait) note_pace(gathering / length);
  shrink_if_slow(length, gathering);
  if (length >= longest_ && longest_ < greatest_limit) grow_if_quick(gathering / length);
}

void SegmentSizer::shrink_if_slow(std::size_t length, std::chrono::nanoseconds gathering) noexcept {
  // A slow host would leave the GPU idle through long segments, and gain next to nothing by them.
  slow_segments_ = std::max(slow_segments_ + (gathering > patience_for(length) ? 1 : -1), 0);
  if (slow_segments_ < slow_segments_to_shrink) return;
  while (longest_ >= length && longest_ > least_limit) longest_ /= 2;
  slow_segments_ = 0;
  full_segments_ = 0;
}

void SegmentSizer::grow_if_quick(std::chrono::nanoseconds per_launch) noexcept {
  if (full_segments_++ == 0) total_pace_ = {};
  total_pace_ += per_launch;
  if (full_segments_ < full_segments_to_grow) return;
  const std::size_t longer = 2 * longest_;
  if (total_pace_ / full_segments_ * longer < patience_for(longer) * 3 / 4) longest_ = longer;
  full_segments_ = 0;
}

std::chrono::nanoseconds SegmentSizer::patience_for(std::size_t length) const noexcept {
  // What a segment costs is a large part of what a short one saves, so those may take longer.
  return length <= 24 ? 2 * patience_ : patience_;
}

void SegmentSizer::note_pace(std::chrono::nanoseconds per_launch) noexcept {
  // Other lengths need other executables, so it takes many segments to change the verdict.
  constexpr int convincing = 32;
  slowness_ = std::clamp(slowness_ + (per_launch > slow_pace ? 1 : -1), 0, convincing);
  if (slowness_ == 0 || slowness_ == convincing) slow_host_ = slowness_ > 0;
}

void SegmentSizer::end_burst() noexcept {
  if (!in_burst_) return;
  in_burst_ = false;
  history_.repeated = history_.length == burst_length_;
  history_.length = static_cast<std::uint32_t>(burst_length_);
}

void SegmentSizer::forget() noexcept { *this = SegmentSizer(patience_); }

}  // namespace capgraph::detail
