#pragma once

#include "cuda/layer_link.hpp"
#include "region/policy/idle_watch.hpp"
#include "region/policy/recording_policy.hpp"
#include "region/policy/timing_policy.hpp"
#include "region/registry.hpp"
#include "region/report/region_diagnostics.hpp"
#include "tape/tape_pool.hpp"

#include <capgraph/options.hpp>

#include <map>

namespace capgraph::detail {

/// @throws Error if the options make no sense.
void validate(const Options& options, Place place);

/// Graphs that a region's owner keeps itself. The region counts and resets them with its own.
class ExternalGraphs {
 public:
  virtual void clear() = 0;
  virtual void add_to(Stats& stats) const = 0;

 protected:
  ~ExternalGraphs() = default;
};

struct RegionState;

/// A region for each line of the user's code, made on first use. Thread-safe.
class RegionsByPlace {
 public:
  [[nodiscard]] RegionState& at(Place place);
  void reset();

 private:
  std::mutex mutex_;
  std::map<std::pair<int, std::string_view>, std::unique_ptr<RegionState>> sites_;
};

/// Everything that a region keeps between calls. Each part is thread-safe by itself.
struct RegionState final : ListedRegion {
  RegionState(const Options& its_options, Place its_place, ExternalGraphs* its_external = nullptr);
  RegionState(const RegionState&) = delete;
  RegionState& operator=(const RegionState&) = delete;
  ~RegionState() { leave_registry(); }

  /// Whether the layer takes the calls that aren't recorded, given a call's options and place.
  [[nodiscard]] bool defers(const Options& chosen, Place caller) const {
    return chosen.defer && !frozen && layer_defers(caller);
  }

  void reset() override;
  [[nodiscard]] Stats stats() const;
  [[nodiscard]] ReportRow report_row() const override;
  [[nodiscard]] GraphCache& graph_cache() override { return cache; }

  ExternalGraphs* const external;  ///< May be null. It outlives the region.
  const Options options;
  const Place place;
  std::atomic<bool> frozen{false};
  std::atomic<bool> prepared{false};
  std::atomic<bool> leaves_allocations{false};  ///< Some have outlived its graphs.
  RecordingPolicy policy;
  TimingPolicy timing;
  GraphCache cache;
  RegionDiagnostics diagnostics;
  TapePool tapes;
  IdleWatch idle;
  RegionsByPlace parts;  ///< For the branches and loops of a deferred body.

  /// Stream ids only grow, so these count the streams that have come, without a list of them.
  std::atomic<unsigned long long> newest_stream{0};
  std::atomic<unsigned long long> streams_seen{0};
};

}  // namespace capgraph::detail
