#include <capgraph/region.hpp>

#include "analysis/deferred_destroy.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "region/call.hpp"

namespace capgraph {

namespace {

/// How many passes the next graph of a `repeat` holds. With three sizes, any count needs at most
/// three executables; beyond a few hundred nodes a larger one saves nothing.
int passes_for(std::int64_t remaining, std::size_t nodes_per_pass) {
  constexpr std::size_t most_nodes = 512;
  if (nodes_per_pass == 0) return 1;
  for (const int passes : {64, 8}) {
    if (passes <= remaining && nodes_per_pass * static_cast<std::size_t>(passes) <= most_nodes) {
      return passes;
    }
  }
  return 1;
}

}  // namespace

CapturedRegion::CapturedRegion(const Options& options, Place place) {
  detail::validate(options, place);
  state_ = std::make_unique<detail::RegionState>(options, place);
}

CapturedRegion::CapturedRegion(CapturedRegion&& other) noexcept = default;
CapturedRegion& CapturedRegion::operator=(CapturedRegion&& other) noexcept = default;
CapturedRegion::~CapturedRegion() = default;

detail::RegionState& CapturedRegion::state(Place place) const {
  if (!state_) detail::misuse("the region is empty: it was moved from.", place);
  return *state_;
}

void CapturedRegion::run_body(const StreamRef& stream, const Key* key, detail::BodyRef body,
                              const Options* options) {
  detail::RegionState& region = state(stream.place());
  if (options != nullptr) detail::validate(*options, stream.place());
  const Options& chosen = options != nullptr ? *options : region.options;
  detail::Call({region, chosen, stream.get(), stream.place(), body, key}).run();
}

void CapturedRegion::repeat_body(const StreamRef& stream, std::int64_t count, const Key& key,
                                 detail::BodyRef body) {
  detail::RegionState& region = state(stream.place());
  if (count < 0) detail::misuse(detail::text("repeat's count is {}.", count), stream.place());
  std::size_t nodes_per_pass = 0;  // Unknown until a graph has been launched.
  while (count > 0) {
    int passes = passes_for(count, nodes_per_pass);
    // A frozen region would run a size that it lacks eagerly.
    const auto of_this_size = [&](const detail::Entry& entry) {
      return entry.binding()->passes == passes;
    };
    while (passes > 1 && region.frozen && !region.cache.has(key, of_this_size)) passes /= 8;
    detail::Call call({region, region.options, stream.get(), stream.place(), body, &key, passes});
    call.run();
    nodes_per_pass = call.nodes_cached() / static_cast<std::size_t>(passes);
    count -= passes;
  }
}

void CapturedRegion::prepare_body(const StreamRef& stream, const Key& key, detail::BodyRef body) {
  detail::RegionState& region = state(stream.place());
  detail::Call({region, region.options, stream.get(), stream.place(), body, &key}).prepare();
}

void CapturedRegion::freeze(Place place) { state(place).frozen = true; }
void CapturedRegion::thaw(Place place) { state(place).frozen = false; }

bool CapturedRegion::invalidate(const Key& key, Place place) {
  return state(place).cache.invalidate(&key) > 0;
}

void CapturedRegion::reset(Place place) {
  state(place).reset();
  detail::destroy_freed_executables();
}

Stats CapturedRegion::stats(Place place) const { return state(place).stats(); }

}  // namespace capgraph
