#pragma once

#include "common/call_sites.hpp"
#include "layer/driver/driver_call.hpp"

#include <vector>

// Adds sites to the process's table.
namespace capgraph::detail {

/// All that tells two sites apart, other than their stacks.
struct SiteKind {
  const EntryPoint* entry;
  const char* cause;
  CallKind kind;
  bool waits;
  Direction direction;

  [[nodiscard]] bool operator==(const SiteKind& other) const noexcept {
    return entry == other.entry && cause == other.cause && kind == other.kind &&
           waits == other.waits && direction == other.direction;
  }
};

struct ReturnAddress {
  std::uintptr_t address;
  std::uintptr_t function;
};

/// Whether the table is so full that only frequent stacks should still be added. Launches,
/// which a framework makes from many stacks, must leave room for waits.
[[nodiscard]] bool is_crowded(const CallSites& sites, CallKind kind) noexcept;

/// Finds the site, or adds it. Without room for that, gives one with no stack, or else null.
[[nodiscard]] CallSite* find_site(CallSites& sites, const SiteKind& kind,
                                  const std::vector<ReturnAddress>& stack);

}  // namespace capgraph::detail
