#pragma once

#include "common/layer_interface.hpp"

#include <chrono>

namespace capgraph::detail {

/// One thread's open scopes, and the accounts that are kept in them.
class Scopes {
 public:
  void open(LayerScope& scope) noexcept;
  void close(LayerScope& scope) noexcept;

  /// Null if none is open.
  [[nodiscard]] LayerScope* innermost() const noexcept { return innermost_; }

  /// Adds it to every open scope, and to the counts of the process.
  void add(Record record) noexcept;

  /// It goes in the next record. One is made early for a scope that opens or closes before then.
  void count_held_launch() noexcept { ++held_launches_; }

  /// Launches were held this long for a host that had paused. Time that graphs save repays that,
  /// and so does a small part of all time.
  void count_delay(std::chrono::nanoseconds delay) const noexcept;

  /// Whether too much delay is still to be repaid for holding to go on. If so, a record says that.
  [[nodiscard]] bool should_pause() noexcept;

 private:
  LayerScope* innermost_ = nullptr;
  std::size_t held_launches_ = 0;
  unsigned launches_until_clock_ = 0;
};

}  // namespace capgraph::detail
