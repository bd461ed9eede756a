#include "region/region_state.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "region/report/advice.hpp"

namespace capgraph::detail {

void validate(const Options& options, Place place) {
  const auto require = [&](const char* name, int value, int least) {
    if (value < least) {
      misuse(text("Options::{} is {}, and must be at least {}.", name, value, least), place);
    }
  };
  require("warmup_calls", options.warmup_calls, 0);
  require("max_retries", options.max_retries, 0);
  require("max_graphs", options.max_graphs, 1);
  require("max_backoff", options.max_backoff, 0);
}

RegionState::RegionState(const Options& its_options, Place its_place, ExternalGraphs* its_external)
    : external(its_external), options(its_options), place(lasting(its_place)), diagnostics(place) {
  enter_registry();
}

void RegionState::reset() {
  cache.invalidate(nullptr);
  policy.reset();
  timing.reset();
  prepared = false;
  leaves_allocations = false;
  tapes.clear();
  parts.reset();
  if (external != nullptr) external->clear();
}

Stats RegionState::stats() const {
  Stats result = diagnostics.stats();
  cache.add_to(result);
  if (external != nullptr) external->add_to(result);
  return result;
}

ReportRow RegionState::report_row() const {
  return {place, stats(), idle.advice(advice_on_slow_recording(options))};
}

RegionState& RegionsByPlace::at(Place place) {
  std::unique_lock lock(mutex_);
  if (const auto found = sites_.find({place.line, place.file}); found != sites_.end()) {
    return *found->second;
  }
  // A region takes the registry's lock to come and go, and `reset_all` takes ours under that.
  lock.unlock();
  auto region = std::make_unique<RegionState>(Options{}, place);
  const std::lock_guard again(mutex_);
  return *sites_.try_emplace({place.line, region->place.file}, std::move(region)).first->second;
}

void RegionsByPlace::reset() {
  const std::lock_guard lock(mutex_);
  for (const auto& site : sites_) site.second->reset();
}

}  // namespace capgraph::detail
