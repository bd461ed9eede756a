#pragma once

#include <cuda.h>

#include <thread>

namespace capgraph::detail {

/// Lets threads share a stream. A capture takes in every thread's work, so a call waits for earlier
/// calls on its stream that may be recording, and records only if no other thread is in one.
class StreamTurn {
 public:
  explicit StreamTurn(CUstream stream);
  StreamTurn(const StreamTurn&) = delete;
  StreamTurn& operator=(const StreamTurn&) = delete;
  ~StreamTurn();

  /// No other thread is running a region's body on the stream.
  [[nodiscard]] bool alone() const noexcept { return alone_; }

  /// This call won't record any more, so later ones needn't wait for its body.
  void yield();

 private:
  struct Queue;
  static Queue& queue_for(CUstream stream);
  [[nodiscard]] bool anyone_ahead(bool counting_yielded) const;

  CUstream stream_;
  Queue* queue_ = nullptr;
  StreamTurn* earlier_ = nullptr;
  std::thread::id thread_ = std::this_thread::get_id();
  bool yielded_ = false;
  bool alone_ = true;
};

}  // namespace capgraph::detail
