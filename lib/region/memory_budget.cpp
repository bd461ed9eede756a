#include "region/memory_budget.hpp"

#include "analysis/deferred_destroy.hpp"
#include "ops/transfers.hpp"
#include "region/registry.hpp"

namespace capgraph::detail {

void make_room_for(const Entry& entry, const Request& request) {
  const std::size_t bytes = entry.bytes();
  const std::size_t limit = GraphCache::limit();
  if (entry.pinned()) return make_room_in_all_caches(bytes);
  if (bytes > limit || GraphCache::bytes_in_all() <= limit - bytes) return;
  make_room_in_all_caches(bytes, request.region.policy.previous_turn(request.subject()));
}

void stand_aside_for_memory(const Request& request, const char* reason) {
  request.region.policy.lacked_room(request.subject(), request.options);
  request.region.diagnostics.note(
      first_to_lack_room() ? WarningKind::lack_of_memory : WarningKind::harmless, reason);
}

void check_uploads_would_fit(const Request& request, std::size_t unstaged_before) {
  if (bytes_uploaded_unstaged() - unstaged_before <= GraphCache::limit()) return;
  stand_aside_for_memory(request,
                         "the body uploads more than the memory that all regions share, and a "
                         "graph would keep a pinned copy of it. Upload outside the body, or see "
                         "capgraph::set_memory_limit.");
}

void retire(const Request& request, const Lease& entry, std::vector<CUdeviceptr> unfreed) {
  if (unfreed.empty()) return;
  request.region.leaves_allocations = true;
  destroy_once_freed(std::move(entry->exec), std::move(unfreed),
                     entry->bytes() + graph_allocation_granule);
  make_room_in_all_caches(0);
}

bool retired_executables_leave_no_room(const Request& request) {
  // A recording must be launched once it is made, so this is asked before. A region that is known
  // to leave allocations stops at half of the limit, so that the others keep their graphs.
  const std::size_t share = GraphCache::limit() / (request.region.leaves_allocations ? 2 : 1);
  const auto full = [share] {
    return bytes_awaiting_free() > 0 && bytes_awaiting_free() + graph_allocation_granule > share;
  };
  if (!full()) return false;
  destroy_freed_executables();
  if (!full()) return false;
  stand_aside_for_memory(
      request,
      "allocations have outlived the graphs that made them, and each such graph holds 32 MB until "
      "they are freed. Allocate results outside the body, or see capgraph::set_memory_limit.");
  return true;
}

}  // namespace capgraph::detail
