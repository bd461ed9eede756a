#pragma once

#include "region/call_timer.hpp"
#include "region/deferred_run.hpp"
#include "region/eager_reason.hpp"
#include "region/launcher.hpp"
#include "region/stream_lock.hpp"

namespace capgraph::detail {

/// One call of a region.
class Call {
 public:
  explicit Call(const Request& request) : request_(request) {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() = default;

  void run();
  void prepare();

  /// Counts a run of a body outside any recording. If `defers`, for which `layer_defers` must hold,
  /// the layer defers this thread's launches while the result lives. The layer writes to the
  /// result, so it must not be `const`.
  [[nodiscard]] static std::optional<DeferredRun> begin_unrecorded_run(
      RegionState& region, const Options& options, bool defers, CUstream checked_stream = nullptr);

  /// The size of the cached graph that was launched; 0 if there was none.
  [[nodiscard]] std::size_t nodes_cached() const { return launcher_.nodes_cached(); }

 private:
  [[nodiscard]] std::optional<EagerReason> enter_stream();
  [[nodiscard]] std::optional<EagerReason> identify_stream();
  [[nodiscard]] std::optional<EagerReason> claim_stream();
  [[nodiscard]] RecordingPolicy::Verdict consult_policy();

  [[nodiscard]] bool can_verify();
  void record_and_launch(const Lease& cached, bool use_tape);
  void stop_recording();
  void run_eagerly();
  void run_eagerly(const EagerReason& eager);
  void run_unrecorded(RecordingPolicy::Verdict verdict);
  void warm_up(RecordingPolicy::Verdict verdict);
  void replay(const Lease& entry);
  void run_after(const Failure& failure, WarningKind kind);
  void recover(const Failure& failure, WarningKind kind = WarningKind::failed_recording);

  Request request_;
  RegionState& region_ = request_.region;
  RegionDiagnostics& diagnostics_ = region_.diagnostics;
  std::optional<StreamLock> stream_lock_;
  CaptureGuard capture_guard_;
  BodyRecorder recorder_{request_, stream_lock_};
  Launcher launcher_{request_};
  CallTimer timer_{request_};
  bool defers_ = false;
};

}  // namespace capgraph::detail
