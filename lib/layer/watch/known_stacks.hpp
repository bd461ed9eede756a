#pragma once

#include "common/record.hpp"
#include "layer/watch/site_table.hpp"

#include <unordered_map>

namespace capgraph::detail {

/// Finds the site of one thread's present call.
///
/// Unwinding a stack takes about as long as a short loop's whole pass. So this notes where on the
/// stack each return address lay. A later call from the same depth is from the same site if those
/// words are unchanged, which takes one load for each.
class KnownStacks {
 public:
  /// Null if memory, or the table, has run out.
  [[nodiscard]] CallSite* find(CallSites& sites, const DriverCall& call,
                               const SiteKind& kind) noexcept;

  /// A word of the stack, and the return address that it held.
  struct Slot {
    const std::uintptr_t* place;
    std::uintptr_t value;
  };

 private:
  struct Known {
    const void* top;
    const void* caller;
    SiteKind kind;
    std::vector<Slot> slots;  ///< The innermost first.
    CallSite* site;
  };

  [[nodiscard]] bool may_unwind(bool is_crowded, Record::Duration now) noexcept;

  std::unordered_multimap<std::size_t, Known> known_;
  Record::Duration paid_until_{};
  std::size_t misses_ = 0;
};

}  // namespace capgraph::detail
