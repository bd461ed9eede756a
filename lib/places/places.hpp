#pragma once

#include "common/call_sites.hpp"
#include "places/origin.hpp"

namespace capgraph::detail {

/// The driver calls that one line of the user's makes, through one function.
struct CostlyPlace {
  Origin origin;
  std::string call;
  /// Of the driver call that says most, such as a read-back rather than the allocation for it.
  CallKind kind = CallKind::wait;
  bool waits = false;
  Direction direction = Direction::none;
  std::string cause;
  std::uint64_t count = 0;
  std::uint64_t least_bytes = 0;
  std::uint64_t most_bytes = 0;

  // Of them all.
  std::uint64_t spent_ns = 0;
  std::uint64_t saving_ns = 0;
  std::set<std::pair<std::string, unsigned>> callers;
};

/// A place, and those that wait or read next to it, with no launch between. Each would wait in the
/// others' stead, so only removing them all saves time.
struct PlaceGroup {
  std::vector<CostlyPlace> places;
  std::uint64_t saving_ns = 0;
};

/// The launches that went without a graph for one reason.
struct UnheldLaunches {
  std::string reason;
  std::uint64_t count = 0;
  Origin commonest;
};

struct Places {
  std::vector<PlaceGroup> groups;      ///< The greatest saving first.
  std::vector<UnheldLaunches> unheld;  ///< The most first.
  std::uint64_t skippable_ns = 0;      ///< What `--skip-waits` might save.
  std::vector<CostlyPlace> of_site;    ///< By its index, with no sums.
  bool lacks_symbolizer = false;
};

/// Looks the sites' stacks up, and adds up those that come from the same line.
class PlaceFinder {
 public:
  /// The process may still be running. What is looked up serves later calls too.
  [[nodiscard]] Places find(const CallSites& sites);

 private:
  void look_up(const CallSites& sites, std::size_t count);
  [[nodiscard]] std::vector<StackFrame> stack_of(const CallSites& sites, const CallSite& site);

  std::map<std::string, SourceLines, std::less<>> lines_;
  bool lacks_symbolizer_ = false;
};

}  // namespace capgraph::detail
