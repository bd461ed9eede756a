#pragma once

#include "adapter/adapter_keys.hpp"
#include "region/eager_reason.hpp"

namespace capgraph::detail {

/// Everything that an `AdapterRegion` keeps between calls.
struct AdapterState {
  AdapterState(const Options& options, Place place)
      : keys(options), region(options, place, &keys) {}

  AdapterKeys keys;
  std::timed_mutex turn;  ///< Held to record or launch, since the graphs share buffers.
  RegionState region;
};

/// The decisions of one call of an adapter; what `Call` is to a region.
class AdapterRun {
 public:
  AdapterRun(AdapterState& adapter, AdapterCall& call) noexcept : adapter_(adapter), call_(call) {}

  void run();
  void prepare();

 private:
  using Plan = AdapterKeys::Plan;

  /// Empty unless graphs are off or the call is part of something else's.
  [[nodiscard]] std::optional<EagerReason> why_inert() const;
  void run_eagerly();
  void warm_up();
  void record_and_launch(const Plan& plan);
  void recover(const AdapterRecording& recording);
  void verify(const Plan& plan);
  [[nodiscard]] Observation rehearse_until_steady();

  /// Also counts it, and adds the obstacles that the driver and the graph's nodes show.
  [[nodiscard]] AdapterRecording record(const Observation& warm_up, bool must_wait = false);
  void inspect(AdapterRecording& recording);
  void keep(AdapterRecording& recording, bool pinned);

  void set_back(std::string_view reason);

  AdapterState& adapter_;
  RegionState& region_ = adapter_.region;
  RegionDiagnostics& diagnostics_ = region_.diagnostics;
  AdapterCall& call_;
  std::unique_lock<std::timed_mutex> turn_{adapter_.turn, std::defer_lock};
  std::size_t nodes_ = 0;
};

}  // namespace capgraph::detail
