#include "places/places.hpp"

#include <tuple>

namespace capgraph::detail {
namespace {

std::size_t depth_of(const CallSite& site) {
  return std::min<std::size_t>(site.depth, site.frames.size());
}

/// Asking about a large library's functions is slow.
bool is_worth_looking_up(const CallSites& sites, const CallSite& site, std::size_t index) {
  const auto role = [&](std::size_t at) { return role_of(sites.text(site.frames[at].file)); };
  if (role(index) != BinaryRole::library) return role(index) == BinaryRole::own;
  constexpr std::size_t outermost = 4;
  for (std::size_t at = index + 1; at <= index + outermost; ++at) {
    if (at == depth_of(site) || role(at) != BinaryRole::library) return true;
  }
  return false;
}

CostlyPlace describe(const CallSites& sites, const CallSite& site, Origin origin) {
  CostlyPlace place;
  const bool calls_driver = origin.through.empty() && !origin.place.source.function.empty();
  // A launch reaches the runtime through functions that nvcc has written.
  const bool is_named =
      !origin.called.empty() &&
      (origin.through != cuda_runtime || sites.text(site.runtime_name) != "cudaLaunchKernel");
  place.call =
      is_named ? origin.called : sites.text(calls_driver ? site.driver_name : site.runtime_name);
  place.origin = std::move(origin);
  place.kind = site.kind;
  place.waits = site.waits;
  place.direction = site.direction;
  place.cause = sites.text(site.cause);
  return place;
}

/// Places with the same key are one row.
auto key_of(const CostlyPlace& place) {
  const StackFrame& frame = place.origin.place;
  const bool has_line = frame.source.line != 0;
  // One call of another library may copy both ways.
  const bool is_one_copy = place.origin.through.empty() || place.origin.through == cuda_runtime;
  return std::tuple(has_line ? frame.source.file : frame.binary, frame.source.line,
                    has_line ? "" : frame.source.function,
                    place.origin.is_in_library ? "" : place.call,
                    is_one_copy ? place.direction : Direction::none);
}

/// The greater says more about a place.
auto interest_of(const CostlyPlace& place) {
  const bool is_wait = place.kind == CallKind::wait || place.kind == CallKind::copy;
  return std::tuple(place.direction == Direction::to_host, is_wait && place.waits,
                    place.kind == CallKind::copy, place.kind, place.direction);
}

void add(CostlyPlace& sum, const CostlyPlace& place, const CallSite& site) {
  if (sum.call.empty() || interest_of(place) > interest_of(sum)) {
    CostlyPlace leading = place;
    leading.spent_ns = sum.spent_ns;
    leading.saving_ns = sum.saving_ns;
    leading.callers = std::move(sum.callers);
    sum = std::move(leading);
  }
  if (interest_of(place) == interest_of(sum)) {
    const std::uint64_t least = site.least_bytes;
    sum.least_bytes = sum.count == 0 ? least : std::min(sum.least_bytes, least);
    sum.most_bytes = std::max<std::uint64_t>(sum.most_bytes, site.most_bytes);
    sum.count += site.count;
  }
  sum.spent_ns += site.spent_ns;
  sum.saving_ns += site.saving_ns;
  const SourceLine& caller = place.origin.caller;
  if (caller.line != 0) sum.callers.emplace(caller.file, caller.line);
}

/// Adds sites up to rows, and rows to groups.
class Rows {
 public:
  void add_site(std::size_t index, const CostlyPlace& place, const CallSite& site) {
    const auto [known, is_new] = by_key_.try_emplace(key_of(place), rows_.size());
    if (is_new) rows_.emplace_back();
    row_of_site_[index] = known->second;
    Row& row = rows_[known->second];
    add(row.place, place, site);
    if (site.waits || site.direction == Direction::to_host) row.waits += site.count;
    if (site.followed > 0 && site.depth > 0) row.followed[site.leader] += site.followed;
  }

  [[nodiscard]] std::vector<PlaceGroup> group() const {
    std::map<std::size_t, PlaceGroup> by_leader;
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      std::size_t leader = leader_of(row);
      if (leader_of(leader) != leader) leader = row;
      PlaceGroup& group = by_leader[leader];
      group.places.insert(leader == row ? group.places.begin() : group.places.end(),
                          rows_[row].place);
      group.saving_ns += rows_[row].place.saving_ns;
    }
    std::vector<PlaceGroup> groups;
    groups.reserve(by_leader.size());
    for (auto& entry : by_leader) groups.push_back(std::move(entry.second));
    std::stable_sort(groups.begin(), groups.end(),
                     [](const auto& a, const auto& b) { return a.saving_ns > b.saving_ns; });
    return groups;
  }

 private:
  struct Row {
    CostlyPlace place;
    std::uint64_t waits = 0;
    std::map<CallSite::Index, std::uint64_t> followed;
  };

  /// The row that most of its waits have followed, or else itself.
  [[nodiscard]] std::size_t leader_of(std::size_t row) const {
    std::map<std::size_t, std::uint64_t> counts;
    for (const auto& [site, count] : rows_[row].followed) {
      const auto leader = row_of_site_.find(site);
      if (leader == row_of_site_.end()) continue;
      counts[leader->second] += count;
      if (2 * counts[leader->second] > rows_[row].waits) return leader->second;
    }
    return row;
  }

  std::vector<Row> rows_;
  std::map<decltype(key_of(CostlyPlace())), std::size_t> by_key_;
  std::map<std::size_t, std::size_t> row_of_site_;
};

std::vector<UnheldLaunches> add_up_unheld(const CallSites& sites,
                                          const std::vector<CostlyPlace>& of_site) {
  std::vector<UnheldLaunches> sums;
  std::map<std::string, std::uint64_t> most;
  for (std::size_t i = 0; i < of_site.size(); ++i) {
    const CostlyPlace& place = of_site[i];
    if (place.kind != CallKind::unheld) continue;
    auto sum = std::find_if(sums.begin(), sums.end(),
                            [&](const auto& known) { return known.reason == place.cause; });
    if (sum == sums.end()) sum = sums.insert(sum, {place.cause, 0, {}});
    const std::uint64_t count = sites.sites[i].count;
    sum->count += count;
    if (count > most[place.cause]) sum->commonest = place.origin;
    most[place.cause] = std::max(most[place.cause], count);
  }
  std::stable_sort(sums.begin(), sums.end(),
                   [](const auto& a, const auto& b) { return a.count > b.count; });
  return sums;
}

}  // namespace

void PlaceFinder::look_up(const CallSites& sites, std::size_t count) {
  std::map<std::string, std::set<std::uint32_t>> wanted;
  for (std::size_t i = 0; i < count; ++i) {
    const CallSite& site = sites.sites[i];
    for (std::size_t at = 0; at < depth_of(site); ++at) {
      if (!is_worth_looking_up(sites, site, at)) continue;
      const CallSite::Frame& frame = site.frames[at];
      const std::string binary(sites.text(frame.file));
      for (const std::uint32_t address : {frame.address - 1, frame.function - 1}) {
        if (lines_[binary].try_emplace(address).second) wanted[binary].insert(address);
      }
    }
  }
  for (const auto& [binary, addresses] : wanted) {
    const std::optional<SourceLines> found = find_source_lines(binary, addresses);
    lacks_symbolizer_ |= !found;
    for (const auto& [address, lines] : found.value_or(SourceLines())) {
      lines_[binary][address] = lines;
    }
  }
}

std::vector<StackFrame> PlaceFinder::stack_of(const CallSites& sites, const CallSite& site) {
  std::vector<StackFrame> stack;
  for (std::size_t at = 0; at < depth_of(site); ++at) {
    const CallSite::Frame& frame = site.frames[at];
    const std::string binary(sites.text(frame.file));
    const auto lines_at = [&](std::uint32_t address) {
      const auto found = lines_[binary].find(address);
      const bool is_known = found != lines_[binary].end() && !found->second.empty();
      return is_known ? found->second : std::vector<SourceLine>(1);
    };
    std::vector<SourceLine> lines = lines_at(frame.address - 1);
    // A function with no name of its own is given that of the last one before it.
    if (lines.back().line == 0 &&
        lines_at(frame.function - 1).back().function == lines.back().function) {
      lines.back().function.clear();
    }
    correct_inlined(lines);
    for (SourceLine& line : lines) stack.push_back({binary, std::move(line)});
  }
  return stack;
}

Places PlaceFinder::find(const CallSites& sites) {
  const std::size_t count = sites.size();
  look_up(sites, count);
  Places places;
  Rows rows;
  for (std::size_t i = 0; i < count; ++i) {
    const CallSite& site = sites.sites[i];
    places.of_site.push_back(describe(sites, site, find_origin(stack_of(sites, site))));
    if (site.kind == CallKind::unheld || site.count == 0) continue;
    rows.add_site(i, places.of_site.back(), site);
    places.skippable_ns += site.skippable_ns;
  }
  places.groups = rows.group();
  places.unheld = add_up_unheld(sites, places.of_site);
  places.lacks_symbolizer = lacks_symbolizer_;
  return places;
}

}  // namespace capgraph::detail
