#include "region/deferred_run.hpp"

#include "base/text.hpp"
#include "cuda/layer_link.hpp"
#include "region/report/scope_places.hpp"

#include <utility>

namespace capgraph::detail {

DeferredRun::DeferredRun(RegionState& region, const Options& options, CUstream checked_stream,
                         PartRunner run_part) noexcept
    : region_(region), options_(options), run_part_(run_part) {
  region_.diagnostics.deferred_calls.add();
  scope_.checked_stream = checked_stream;
  scope_.trusts_host_memory = options.trust_host_memory;
  scope_.self_timing = options.self_timing;
  keep_places_if_wanted();
  layer()->begin(&scope_);
}

void DeferredRun::end() noexcept {
  if (!std::exchange(open_, false)) return;
  layer()->end(&scope_);
  region_.diagnostics.add(scope_);
  if (scope_.stood_aside != nullptr) warn_layer_stood_aside(scope_.stood_aside, region_.place);
}

std::string DeferredRun::why_unrecordable() {
  end();
  if (scope_.unrecordable_call == nullptr) return {};
  return text("the body called {}, {} So the key saves nothing, and the body runs on every call.",
              scope_.unrecordable_call, scope_.unrecordable_reason);
}

bool DeferredRun::precedes_recording() const noexcept {
  return scope_.checked_stream != nullptr && scope_.unrecordable_call == nullptr;
}

void DeferredRun::record_part(const StreamRef& stream, BodyRef work) {
  Options recording = options_;
  recording.defer = false;
  const Place place = stream.place();
  run_part_({region_.parts.at(place), recording, stream.get(), place, work, nullptr});
}

}  // namespace capgraph::detail
