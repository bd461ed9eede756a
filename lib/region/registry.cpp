#include "region/registry.hpp"

#include <capgraph/region.hpp>

#include "analysis/deferred_destroy.hpp"
#include "base/module.hpp"
#include "common/environment.hpp"
#include "cuda/layer_link.hpp"
#include "region/report/scope_places.hpp"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <queue>

namespace capgraph {
namespace detail {
namespace {

struct Registry {
  std::mutex mutex;
  std::vector<ListedRegion*> regions;
  std::vector<ReportRow> destroyed;  ///< Summed by place, and only for the report at exit.
};

Registry& registry() {
  static auto& instance = []() -> Registry& {
    // The regions of `CAPTURED` are never destroyed, and their executables would be lost.
    on_unload(reset_all);
    return *new Registry;
  }();
  return instance;
}

std::vector<ReportRow> rows(bool with_destroyed) {
  const std::lock_guard lock(registry().mutex);
  std::vector<ReportRow> result;
  if (with_destroyed) result = registry().destroyed;
  for (const ListedRegion* region : registry().regions) result.push_back(region->report_row());
  return result;
}

bool reports_at_exit() {
  static const bool on = environment::report() &&
                         std::atexit([] {
                           std::fputs((to_table(rows(true)) + describe_places()).c_str(), stderr);
                         }) == 0;
  return on;
}

std::atomic<bool> room_was_lacking{false};

}  // namespace

std::string describe_all_regions() { return to_table(rows(false)) + describe_places(); }

void trim_all_caches(std::size_t bytes, std::uint64_t unused_since) {
  if (GraphCache::bytes_in_all() <= bytes) return;
  std::vector<Lease> victims;  // Destroyed outside the locks.
  const std::lock_guard lock(registry().mutex);
  using Candidate = std::pair<std::uint64_t, GraphCache*>;
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> oldest_first;
  const auto consider = [&](GraphCache& cache) {
    const std::optional<std::uint64_t> used = cache.oldest_use();
    if (used && *used < unused_since) oldest_first.emplace(*used, &cache);
  };
  for (ListedRegion* region : registry().regions) consider(region->graph_cache());
  while (GraphCache::bytes_in_all() > bytes && !oldest_first.empty()) {
    GraphCache& cache = *oldest_first.top().second;
    oldest_first.pop();
    victims.push_back(cache.evict());
    consider(cache);
  }
}

void make_room_in_all_caches(std::size_t bytes, std::uint64_t unused_since) {
  const std::size_t limit = GraphCache::limit();
  trim_all_caches(limit - std::min(bytes, limit), unused_since);
}

bool first_to_lack_room() noexcept { return !room_was_lacking.exchange(true); }

void ListedRegion::enter_registry() {
  reports_at_exit();
  const std::lock_guard lock(registry().mutex);
  registry().regions.push_back(this);
}

void ListedRegion::leave_registry() {
  const std::lock_guard lock(registry().mutex);
  std::vector<ListedRegion*>& regions = registry().regions;
  regions.erase(std::find(regions.rbegin(), regions.rend(), this).base() - 1);
  if (reports_at_exit()) merge(registry().destroyed, report_row());
}

}  // namespace detail

void reset_all() {
  const std::lock_guard lock(detail::registry().mutex);
  for (detail::ListedRegion* region : detail::registry().regions) region->reset();
  detail::destroy_freed_executables();
  if (detail::layer() != nullptr) detail::layer()->drop_executables();
}

std::size_t set_memory_limit(std::size_t bytes) {
  detail::room_was_lacking = false;
  detail::destroy_freed_executables();
  detail::trim_all_caches(bytes);
  return detail::GraphCache::set_limit(bytes);
}

}  // namespace capgraph
