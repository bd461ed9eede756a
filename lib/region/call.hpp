#pragma once

#include "capture/capture_guard.hpp"
#include "capture/recording.hpp"
#include "cuda/recording_stream.hpp"
#include "region/executables.hpp"
#include "region/stream_lock.hpp"

namespace capgraph::detail {

/// One call of a region.
class Call {
 public:
  Call(const Request& request, BodyRef body) : request_(request), body_(body) {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() = default;

  void run();
  void prepare();

  /// The size of the cached graph that was launched; 0 if there was none.
  [[nodiscard]] std::size_t nodes_cached() const { return nodes_cached_; }

 private:
  struct EagerReason {
    WarningKind kind;
    const char* reason;
  };

  /// A recording, with the launches that went on the tape instead and what a walk over it found.
  struct Work : Recording {
    GraphAnalysis found;
    bool all_tape = false;
    bool strayed = false;
  };

  [[nodiscard]] std::optional<EagerReason> enter_stream();
  [[nodiscard]] static std::optional<EagerReason> pending_error();
  [[nodiscard]] std::optional<EagerReason> claim_stream();
  [[nodiscard]] RecordingPolicy::Verdict consult_policy();

  void run_body(CUstream stream) const;
  void run_eagerly();
  void run_eagerly(const EagerReason& eager);
  void warm_up(RecordingPolicy::Verdict verdict);
  void replay(const Lease& entry);
  void recover(const Failure& failure, WarningKind kind = WarningKind::failed_recording);

  [[nodiscard]] Work record(bool use_tape, unsigned char paint = 0);
  void record_body(Work& work, unsigned char paint);
  void inspect(Work& work);
  void note_tape(const Work& work);

  [[nodiscard]] bool still_matches(const Lease& cached, const Work& work);
  [[nodiscard]] std::optional<Failure> launch(Work& work);
  void note_uncached(const Work& work);
  [[nodiscard]] Lease executable_for(Work& work, bool pinned);

  Request request_;
  BodyRef body_;
  RegionState& region_ = request_.region;
  RegionDiagnostics& diagnostics_ = region_.diagnostics;
  Executables executables_{request_};
  std::optional<StreamLock> stream_lock_;
  CaptureGuard capture_guard_;
  std::optional<RecordingStream> substitute_;  ///< For the legacy stream, which can't be captured.
  CUstream recording_stream_ = request_.stream;
  std::optional<TapePool::Loan> tape_;
  std::size_t nodes_cached_ = 0;
  bool replaces_pinned_ = false;
};

}  // namespace capgraph::detail
