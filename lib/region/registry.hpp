#pragma once

#include "cache/graph_cache.hpp"
#include "region/report/report_table.hpp"

// The list of live regions, and what is done with all of them at once.
namespace capgraph::detail {

/// What `report`, `reset_all` and eviction need of a region. Any thread may call these from when
/// the region enters the registry until it leaves, so it must be whole all that time.
class ListedRegion {
 public:
  virtual void reset() = 0;
  [[nodiscard]] virtual ReportRow report_row() const = 0;
  [[nodiscard]] virtual GraphCache& graph_cache() = 0;

 protected:
  ~ListedRegion() = default;
  void enter_registry();
  void leave_registry();
};

/// Evicts from all regions, least recently used first, until they hold at most `bytes`.
/// @param unused_since spares what was used at or after this time of `GraphCache::now`.
void trim_all_caches(std::size_t bytes, std::uint64_t unused_since = UINT64_MAX);

/// Evicts so that `bytes` more would fit under the limit, as far as that is possible.
void make_room_in_all_caches(std::size_t bytes, std::uint64_t unused_since = UINT64_MAX);

/// True once after each `set_memory_limit`, since thousands of regions may lack room at once.
[[nodiscard]] bool first_to_lack_room() noexcept;

/// What `report` returns.
[[nodiscard]] std::string describe_all_regions();

}  // namespace capgraph::detail
