#include "region/regions_by_place.hpp"

#include "region/region_state.hpp"

namespace capgraph::detail {

RegionsByPlace::RegionsByPlace() = default;
RegionsByPlace::~RegionsByPlace() = default;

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
