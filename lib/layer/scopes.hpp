#pragma once

#include "common/layer_interface.hpp"
#include "layer/segment_cache.hpp"

#include <chrono>

namespace capgraph::detail {

/// One thread's open scopes, and the accounts that are kept in them.
class Scopes {
 public:
  void open(LayerScope& scope) noexcept;
  void close(LayerScope& scope) noexcept;

  /// Null if none is open.
  [[nodiscard]] LayerScope* innermost() const noexcept { return innermost_; }

  void count_launch() const noexcept;
  void count_segment(const SendResult& result) const noexcept;
  void count_cut(const char* cause) const noexcept;

  /// Launches were held this long for a host that had paused. Time that graphs save repays that,
  /// and so does a small part of all time.
  void count_delay(std::chrono::nanoseconds delay) const noexcept;

  /// Whether too much delay is still to be repaid for holding to go on.
  [[nodiscard]] bool should_pause() noexcept;

 private:
  LayerScope* innermost_ = nullptr;
  unsigned launches_until_clock_ = 0;
};

}  // namespace capgraph::detail
