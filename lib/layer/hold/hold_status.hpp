#pragma once

#include "layer/send/stream_state.hpp"

#include <atomic>

namespace capgraph::detail {

[[nodiscard]] inline bool is_default(CUstream stream) noexcept {
  return stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

/// What other threads may ask about one thread's held launches, without a lock. Every call on every
/// thread reads it, so it has a cache line to itself.
class alignas(64) HoldStatus {
 public:
  void set(const StreamState& stream) noexcept {
    device_.store(stream.device, std::memory_order_relaxed);
    blocking_.store(stream.blocking, std::memory_order_relaxed);
    stream_ = stream.handle;
  }
  void clear() noexcept { stream_.store(nullptr, std::memory_order_release); }

  /// Also while a segment that was handed over may not have reached the driver.
  [[nodiscard]] bool is_holding() const noexcept { return stream_.load() != nullptr; }

  [[nodiscard]] bool is_holding_on(CUstream stream) const noexcept {
    return stream_.load(std::memory_order_relaxed) == stream;
  }

  /// Of what is held.
  [[nodiscard]] CUdevice device() const noexcept { return device_.load(std::memory_order_relaxed); }

  /// Whether work on the calling thread's `stream` comes after what is held. For a default stream,
  /// that holds only if the work concerns `device()`.
  [[nodiscard]] bool precedes(CUstream stream) const noexcept;

 private:
  std::atomic<CUstream> stream_{nullptr};
  std::atomic<CUdevice> device_{0};
  std::atomic<bool> blocking_{false};
};

}  // namespace capgraph::detail
