#pragma once

#include "capture/recording.hpp"
#include "cuda/recording_stream.hpp"
#include "region/request.hpp"
#include "region/stream_lock.hpp"

namespace capgraph::detail {

/// A recording of a region's body, with what a walk over it found.
struct RecordedWork : Recording {
  GraphAnalysis found;
  Tape* whole_tape = nullptr;    ///< Set if all the work is on the tape, and the graph has none.
  const char* tape_reason = "";  ///< Why it isn't.
  bool strayed = false;          ///< Some work went to the legacy stream.
};

/// Records one call's body, and judges the recording. It owns the tape of what it returns.
class BodyRecorder {
 public:
  BodyRecorder(Request& request, std::optional<StreamLock>& stream_lock)
      : request_(request), stream_lock_(stream_lock) {}

  /// Never throws `Error`: that is the result's `failure`.
  /// @param paint what to fill the stack with first, when verifying.
  [[nodiscard]] RecordedWork record(bool use_tape, unsigned char paint = 0);

  [[nodiscard]] bool ran_body() const noexcept { return ran_body_; }

 private:
  void record_body(RecordedWork& work, unsigned char paint);
  void inspect(RecordedWork& work);
  [[nodiscard]] const char* why_not_taped();

  Request& request_;
  std::optional<StreamLock>& stream_lock_;
  RegionState& region_ = request_.region;
  std::optional<RecordingStream> substitute_;  ///< For the legacy stream, which can't be captured.
  CUstream recording_stream_ = request_.stream;
  std::optional<TapePool::Loan> tape_;
  std::optional<GraphCache::PendingKey> pending_key_;
  bool ran_body_ = false;
};

}  // namespace capgraph::detail
