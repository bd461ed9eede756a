#include "region/report/scope_places.hpp"

#include "common/environment.hpp"
#include "cuda/layer_link.hpp"
#include "places/place_text.hpp"

#include <atomic>
#include <mutex>

namespace capgraph::detail {
namespace {

std::atomic<bool> wanted{false};
std::atomic<bool> kept{false};

}  // namespace

void want_places() noexcept { wanted = true; }

void keep_places_if_wanted() noexcept {
  if (kept.load(std::memory_order_relaxed) || (!wanted && !environment::report())) return;
  kept = true;
  static_cast<void>(layer()->keep_sites());
}

std::string describe_places() {
  const CallSites* const sites = kept ? layer()->keep_sites() : nullptr;
  if (sites == nullptr) return {};
  static std::mutex mutex;
  static auto& finder = *new PlaceFinder;
  const std::lock_guard lock(mutex);
  const Places places = finder.find(*sites);
  return describe_unheld(places) + to_table(places);
}

}  // namespace capgraph::detail
