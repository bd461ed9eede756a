#pragma once

#include "common/layer_interface.hpp"
#include "ops/deferred_scope.hpp"
#include "region/request.hpp"

#include <string>

namespace capgraph::detail {

/// While it lives, the layer defers this thread's launches. It then adds what the layer did to a
/// region's counters. `Call::begin_unrecorded_run` makes one.
class DeferredRun final : DeferredScope {
 public:
  /// Runs a request of a region that records: a branch or loop of the deferred body.
  using PartRunner = void (*)(const Request& part);

  /// @param checked_stream if set, `why_unrecordable` tells whether the run could be captured
  /// there.
  DeferredRun(RegionState& region, const Options& options, CUstream checked_stream,
              PartRunner run_part) noexcept;
  DeferredRun(const DeferredRun&) = delete;
  DeferredRun& operator=(const DeferredRun&) = delete;
  ~DeferredRun() { end(); }

  /// Ends the run. Empty if it made no call that a capture forbids or would change.
  [[nodiscard]] std::string why_unrecordable();

 private:
  void end() noexcept;
  [[nodiscard]] bool precedes_recording() const noexcept override;
  void record_part(const StreamRef& stream, BodyRef work) override;

  RegionState& region_;
  const Options& options_;
  PartRunner run_part_;
  LayerScope scope_;
  bool open_ = true;
};

}  // namespace capgraph::detail
