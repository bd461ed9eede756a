#include <capgraph/deferred.hpp>

#include "region/call.hpp"

#include <new>
#include <optional>

namespace capgraph {
namespace {

/// A scope has no lasting object that could keep its counters.
detail::RegionsByPlace& scopes_by_place() {
  static auto& instance = *new detail::RegionsByPlace;
  return instance;
}

}  // namespace

struct Deferred::State {
  detail::RegionState& region;
  int (*volatile layer_function)();  // Volatile, so that no optimiser drops the reference.
  std::optional<detail::DeferredRun> run;
};

Deferred::Deferred(Place place, int (*layer_function)()) {
  static_assert(sizeof(State) <= sizeof storage_);
  detail::RegionState& region = scopes_by_place().at(place);
  region.diagnostics.calls.add();
  state_ = new (&storage_) State{
      region, layer_function,
      detail::Call::begin_unrecorded_run(region, region.options, detail::layer_defers(place))};
}

Deferred::~Deferred() { state_->~State(); }

Stats Deferred::stats() const { return state_->region.stats(); }

}  // namespace capgraph
