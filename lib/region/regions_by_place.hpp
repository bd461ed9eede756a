#pragma once

#include <capgraph/place.hpp>

#include <map>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>

namespace capgraph::detail {

struct RegionState;

/// A region for each line of the user's code, made on first use. Thread-safe.
class RegionsByPlace {
 public:
  RegionsByPlace();
  RegionsByPlace(const RegionsByPlace&) = delete;
  RegionsByPlace& operator=(const RegionsByPlace&) = delete;
  ~RegionsByPlace();

  [[nodiscard]] RegionState& at(Place place);
  void reset();

 private:
  std::mutex mutex_;
  std::map<std::pair<int, std::string_view>, std::unique_ptr<RegionState>> sites_;
};

}  // namespace capgraph::detail
