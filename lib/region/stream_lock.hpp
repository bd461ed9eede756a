#pragma once

#include <capgraph/place.hpp>

#include <cuda.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace capgraph::detail {

/// Lets threads share a stream. A capture takes in every thread's work, so a call waits for earlier
/// calls on its stream that may be recording, and records only if no other thread is in one.
class StreamLock {
 public:
  /// Long enough for a body that compiles a kernel while it is recorded. Tests shorten it.
  static inline std::chrono::milliseconds longest_recording{10'000};

  /// @throws Error if a recording ahead makes no progress: its body may be waiting for this thread.
  StreamLock(CUstream stream, Place place);
  StreamLock(const StreamLock&) = delete;
  StreamLock& operator=(const StreamLock&) = delete;
  ~StreamLock();

  /// Gives other threads' eager bodies on the stream a moment to end, while later calls wait.
  [[nodiscard]] bool wait_until_alone();

  /// Tells waiting calls whether this one is running its body in a capture.
  void set_recording(bool recording) noexcept {
    recording_.store(recording, std::memory_order_relaxed);
  }

  /// This call won't record any more, so later ones needn't wait for its body.
  void yield();

 private:
  struct Queue;
  static Queue& queue_for(CUstream stream);
  [[nodiscard]] int calls_ahead(bool counting_yielded) const;
  [[nodiscard]] bool recording_ahead() const;
  void leave();

  CUstream stream_;
  Queue* queue_ = nullptr;
  StreamLock* earlier_ = nullptr;
  std::thread::id thread_ = std::this_thread::get_id();
  std::atomic<bool> recording_{false};
  bool yielded_ = false;
  bool alone_ = true;
};

}  // namespace capgraph::detail
