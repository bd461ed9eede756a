#pragma once

#include "cache/graph_cache.hpp"
#include "region/adapter_keys.hpp"
#include "region/policy/idle_watch.hpp"
#include "region/policy/recording_policy.hpp"
#include "region/policy/timing_policy.hpp"
#include "region/regions_by_place.hpp"
#include "region/report/region_diagnostics.hpp"
#include "tape/tape_pool.hpp"

#include <capgraph/options.hpp>

namespace capgraph::detail {

/// @throws Error if the options make no sense.
void validate(const Options& options, Place place);

/// What an `AdapterRegion` keeps in place of a region's cache and policy.
struct AdapterState {
  explicit AdapterState(const Options& options) : keys(options) {}

  AdapterKeys keys;
  std::timed_mutex turn;            ///< Held to record or launch, since the graphs share buffers.
  std::atomic<unsigned> warned{0};  ///< A bit for each `WarningKind`.
};

/// Everything that a region keeps between calls. Each part is thread-safe by itself.
struct RegionState {
  /// Enters the registry, and leaves it when destroyed.
  RegionState(const Options& its_options, Place its_place,
              std::unique_ptr<AdapterState> its_adapter = nullptr);
  RegionState(const RegionState&) = delete;
  RegionState& operator=(const RegionState&) = delete;
  ~RegionState();

  void reset();
  [[nodiscard]] Stats stats() const;

  std::unique_ptr<AdapterState> adapter;  ///< Null except in an `AdapterRegion`.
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
  std::atomic<std::int64_t> delays_repaid_at{0};  ///< See `LayerScope`.
  RegionsByPlace parts;  ///< For the branches and loops of a deferred body.

  /// Stream ids only grow, so these count the streams that have come, without a list of them.
  std::atomic<unsigned long long> newest_stream{0};
  std::atomic<unsigned long long> streams_seen{0};
};

}  // namespace capgraph::detail
