#pragma once

#include <atomic>

namespace capgraph::detail {

/// Held round a call of the layer's own that needs the driver's lock to itself, such as one that
/// makes a handle or reads a stream's attributes. The driver lets launches go ahead of such a call,
/// so beside sixteen busy threads it can take 50 ms. While one of these lives, other threads'
/// launches wait, for a millisecond at most.
class Precedence {
 public:
  Precedence() noexcept;
  Precedence(const Precedence&) = delete;
  Precedence& operator=(const Precedence&) = delete;
  ~Precedence() { --claims; }

  /// Call it before a launch.
  static void give_way() noexcept {
    if (claims.load(std::memory_order_relaxed) != 0) wait_for_claims();
  }

 private:
  static void wait_for_claims() noexcept;

  alignas(64) static inline std::atomic<int> claims{0};
};

}  // namespace capgraph::detail
