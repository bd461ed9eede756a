#include <capgraph/deferred.hpp>

#include "cuda/layer_link.hpp"
#include "region/deferred_run.hpp"

#include <new>
#include <optional>

namespace capgraph {
namespace {

detail::RegionsByPlace& scopes_by_place() {
  static auto& instance = *new detail::RegionsByPlace;
  return instance;
}

}  // namespace

struct Deferred::State {
  detail::RegionState& region;
  int (*volatile layer_function)();  // Volatile, so that no optimiser drops the reference.
  std::optional<detail::DeferredRun> run{};
};

Deferred::Deferred(Place place, int (*layer_function)())
    : state_(new (&storage_) State{scopes_by_place().at(place), layer_function}) {
  static_assert(sizeof(State) <= sizeof storage_);
  detail::RegionState& region = state_->region;
  region.diagnostics.calls.add();
  if (detail::layer_defers(place)) {
    state_->run.emplace(region, region.options);
  } else {
    region.diagnostics.eager_runs.add();
  }
}

Deferred::~Deferred() { state_->~State(); }

Stats Deferred::stats() const { return state_->region.stats(); }

}  // namespace capgraph
