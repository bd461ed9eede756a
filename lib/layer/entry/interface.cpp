// The layer's interface to the library, and the C functions of <capgraph/deferred.h>.

#include <capgraph/deferred.h>

#include "common/layer_interface.hpp"
#include "layer/hold/threads.hpp"
#include "layer/hooks/wait_hook.hpp"
#include "layer/process/availability.hpp"
#include "layer/process/messages.hpp"
#include "layer/process/records.hpp"
#include "layer/send/streams.hpp"
#include "layer/trip/unwaited.hpp"

namespace capgraph::detail {
namespace {

void begin(LayerScope* scope) {
  ThreadState* const state = own_state();
  if (state == nullptr) {
    if (scope->checked_stream == nullptr) return;
    scope->unrecordable_call = "CUDA";
    scope->unrecordable_reason = "on a thread that is ending, where the layer can't check it.";
    return;
  }
  state->open(*scope);
  if (scope->checked_stream != nullptr) state->check.emplace(*scope);
}

void end(LayerScope* scope) {
  ThreadState* const state = this_thread.state;
  if (state == nullptr) return;
  if (state->check && state->check->belongs_to(*scope)) {
    state->check->finish();
    state->check.reset();
  }
  state->close(*scope);
}

void drop_executables() {
  const Handling handling;
  try {
    if (why_not_started() != nullptr) return;
    drop_all_executables();
    forget_overlap();
    for (ThreadState* state = first_state(); state != nullptr; state = state->next) {
      state->gatherer.forget_bursts();
    }
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): they only take up memory.
  }
}

constexpr LayerInterface functions = {
    why_not_started,
    begin,
    end,
    [](int change) { this_thread.exemptions += change; },
    enter_capture,
    leave_capture,
    [](std::size_t bytes) {
      const Handling handling;
      if (why_not_started() == nullptr) set_memory_limit(bytes);
    },
    drop_executables,
    [](std::size_t* count, std::size_t* bytes) {
      *count = SegmentGraph::total_count();
      *bytes = SegmentGraph::total_bytes();
    },
    keep_sites,
};

}  // namespace

[[gnu::visibility("default")]] const LayerInterface* capgraph_layer_interface(
    std::uint32_t version) {
  return version == layer_interface_version ? &functions : nullptr;
}

}  // namespace capgraph::detail

using capgraph::detail::ThreadState;

[[gnu::visibility("default")]] int capgraph_defer_begin() {
  ThreadState* const state =
      capgraph::detail::start_or_warn() ? capgraph::detail::own_state() : nullptr;
  if (state == nullptr) return 0;
  if (state->own_scope_depth++ == 0) state->open(state->own_scope);
  return capgraph::detail::why_stood_aside() == nullptr ? 1 : 0;
}

[[gnu::visibility("default")]] void capgraph_defer_end() {
  using capgraph::detail::this_thread;
  ThreadState* const state = this_thread.state;
  if (state != nullptr && state->own_scope_depth > 0) {
    if (--state->own_scope_depth == 0) state->close(state->own_scope);
  } else if (capgraph::detail::why_not_started() == nullptr && !this_thread.ending) {
    capgraph::detail::warn(
        "capgraph_defer_end was called on a thread that has no capgraph_defer_begin open, and did "
        "nothing.");
  }
}
