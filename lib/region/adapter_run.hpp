#pragma once

#include "region/region_state.hpp"

#include <capgraph/detail/adapter.hpp>

#include <mutex>

namespace capgraph::detail {

/// The decisions of one call of an adapter; what `Call` is to a region.
class AdapterRun {
 public:
  AdapterRun(RegionState& region, AdapterCall& call) noexcept
      : region_(region),
        adapter_(*region.adapter),
        call_(call),
        turn_(adapter_.turn, std::defer_lock) {}

  void run();
  void prepare();

 private:
  using Plan = AdapterKeys::Plan;

  /// Null unless graphs are off or the call is part of something else's.
  [[nodiscard]] const char* why_inert() const;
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
  void warn_once(WarningKind kind, std::string_view reason);

  RegionState& region_;
  AdapterState& adapter_;
  AdapterCall& call_;
  std::unique_lock<std::timed_mutex> turn_;
  std::size_t nodes_ = 0;
};

}  // namespace capgraph::detail
