#pragma once

#include "tape/tape.hpp"

namespace capgraph::detail {

/// While it lives, this thread's launches on a capturing stream go on a tape instead.
///
/// The first foreign work closes the tape for good. So the tape is always the start of the body,
/// and all that the capture holds may run after it.
class Recorder {
 public:
  /// Without a tape, every launch goes to the driver.
  Recorder(CUstream stream, Tape* tape) noexcept;
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder();

  /// The tape for the stream's next operation, or null if that must go to the driver.
  [[nodiscard]] static Tape* tape_for(CUstream stream) noexcept;

  /// Whether `graph` is that of the region which this thread is recording.
  [[nodiscard]] static bool records_into(CUgraph graph) noexcept;

  /// Whether work for another stream must fail, because this thread's recording has. That stream
  /// may be a fork that couldn't join, where the work would run now and again with the body.
  [[nodiscard]] static bool refuses(CUstream stream) noexcept;

  /// Closes the tape ahead of work that its stream wouldn't show at once, such as a fork.
  static void close() noexcept;

  /// Asks for the capture's graph to be launched, even if all the work is on the tape.
  static void keep_graph() noexcept;
  [[nodiscard]] bool keeps_graph() const noexcept { return keeps_graph_; }

 private:
  PFN_cuStreamGetCaptureInfo_v12030 capture_info_ = driver().capture_info;
  CUstream stream_;
  Tape* tape_;  ///< Null once closed.
  bool keeps_graph_ = false;
};

/// These return false if the operation must go to the driver. A copy that touches the host at once
/// does, as does an unknown address, so that the recording shows the trouble.
[[nodiscard]] bool tape_copy(CUstream stream, void* to, const void* from, std::size_t bytes,
                             cudaMemcpyKind kind = cudaMemcpyDefault);
[[nodiscard]] bool tape_memset(CUstream stream, void* to, int value, std::size_t bytes);

}  // namespace capgraph::detail
