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
  /// By its own copy of the file's name, since the caller may be a plugin that is later closed.
  struct Site;

  std::mutex mutex_;
  std::map<std::pair<int, std::string_view>, std::unique_ptr<Site>> sites_;
};

}  // namespace capgraph::detail
