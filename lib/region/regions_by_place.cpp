#include "region/regions_by_place.hpp"

#include "region/region_state.hpp"

#include <string>

namespace capgraph::detail {

struct RegionsByPlace::Site {
  explicit Site(Place place) : file(place.file), region({}, {file.c_str(), place.line}) {}
  std::string file;
  RegionState region;
};

RegionsByPlace::RegionsByPlace() = default;
RegionsByPlace::~RegionsByPlace() = default;

RegionState& RegionsByPlace::at(Place place) {
  std::unique_lock lock(mutex_);
  if (const auto found = sites_.find({place.line, place.file}); found != sites_.end()) {
    return found->second->region;
  }
  // A region takes the registry's lock to come and go, and `reset_all` takes ours under that.
  lock.unlock();
  auto site = std::make_unique<Site>(place);
  const std::lock_guard again(mutex_);
  return sites_.try_emplace({place.line, site->file}, std::move(site)).first->second->region;
}

void RegionsByPlace::reset() {
  const std::lock_guard lock(mutex_);
  for (const auto& site : sites_) site.second->region.reset();
}

}  // namespace capgraph::detail
