// What the layer exports for the Python module, besides the functions of <capgraph/deferred.h>. No
// header declares these, and they may change with any release.

#include "common/segment_summary.hpp"
#include "layer/hold/sending.hpp"
#include "layer/hold/threads.hpp"
#include "layer/process/availability.hpp"
#include "layer/process/pauses.hpp"

#include <cstdio>

namespace capgraph::detail {
namespace {

std::string describe(const LayerScope& scope) {
  SharedTally tally;
  tally.add(scope.tally);
  Stats stats;
  add_tally(stats, tally);
  for (std::size_t i = 0; i < scope.cut_count; ++i) {
    add_cut(stats.cuts, scope.cuts[i].cause, scope.cuts[i].count);
  }
  std::string lines = "capgraph: on this thread, " + summarize_segments(stats) + "\n";
  if (!stats.cuts.empty()) {
    lines += "capgraph: segments cut by " + summarize_cuts(stats.cuts) + "\n";
  }
  const char* const reason = why_stood_aside() != nullptr ? why_stood_aside() : scope.reason;
  return reason != nullptr ? lines + "capgraph: " + reason + "\n" : lines;
}

}  // namespace

extern "C" {

/// No thread holds launches until the matching call of the next function, on any thread.
[[gnu::visibility("default")]] void capgraph_layer_pause() {
  if (why_not_started() != nullptr) return;
  begin_pause();
  send_before_pause();
}

/// It does nothing if no pause is open.
[[gnu::visibility("default")]] void capgraph_layer_resume() { end_pause(); }

/// Brings this thread's counts up to date, and writes them as lines of text, cut short if need be.
[[gnu::visibility("default")]] void capgraph_layer_describe_thread(char* text, std::size_t size) {
  const char* problem = is_abandoned()
                            ? "this process was forked after CUDA had started, and so can't use it."
                            : why_not_started();
  try {
    if (ThreadState* const state = problem == nullptr ? own_state() : nullptr) {
      std::snprintf(text, size, "%s", describe(state->counts_so_far()).c_str());
      return;
    }
  } catch (const std::bad_alloc&) {
    problem = "memory ran out.";
  }
  const bool is_explained = problem != nullptr && *problem != '\0';
  std::snprintf(text, size, "capgraph: %s\n",
                is_explained ? problem : "the layer is switched off.");
}
}

}  // namespace capgraph::detail
