#pragma once

#include <cuda.h>

#include <atomic>
#include <chrono>
#include <string>

namespace capgraph::detail {

/// Notices a region whose stream stands idle through long recordings. Eager launches would have
/// kept the GPU busy meanwhile, so such a region can be slower than none. Thread-safe.
class IdleWatch {
 public:
  /// Looks at one recording in sixteen.
  class Sample {
   public:
    Sample(IdleWatch& watch, CUstream stream);
    void finish();

   private:
    IdleWatch* watch_ = nullptr;
    bool idle_ = false;
    std::chrono::steady_clock::time_point start_;
  };

  /// Empty unless the last few samples were all long and idle.
  [[nodiscard]] std::string advice(const char* way_out) const;

  /// True once at most: when there is advice, and the time goes mostly to the body's own host code.
  /// A body that does little but launch still gains from its graph.
  [[nodiscard]] bool becomes_worth_a_warning(std::size_t nodes) noexcept;

 private:
  std::atomic<unsigned> recordings_{0};
  std::atomic<unsigned> long_idle_samples_{0};
  std::atomic<long long> microseconds_{0};
  std::atomic<bool> warned_{false};
};

}  // namespace capgraph::detail
