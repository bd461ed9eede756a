#pragma once

#include "cuda/layer_interface.hpp"
#include "ops/deferred_scope.hpp"
#include "region/region_state.hpp"

#include <string>

namespace capgraph::detail {

/// While it lives, the layer defers this thread's launches. It then adds what the layer did to a
/// region's counters. Make one only if `layer_defers`.
class DeferredRun final : DeferredScope {
 public:
  /// @param checked_stream if set, `why_unrecordable` tells whether the run could be captured
  /// there.
  DeferredRun(RegionState& region, const Options& options,
              CUstream checked_stream = nullptr) noexcept;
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
  LayerScope scope_;
  bool open_ = true;
};

}  // namespace capgraph::detail
