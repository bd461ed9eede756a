// What the layer exports besides the driver's names: its interface to the library, and the C
// functions of <capgraph/deferred.h>.

#include <capgraph/deferred.h>

#include "common/layer_interface.hpp"
#include "layer/availability.hpp"
#include "layer/capture_gate.hpp"
#include "layer/messages.hpp"
#include "layer/streams.hpp"
#include "layer/threads.hpp"

namespace capgraph::detail {
namespace {

void begin(LayerScope* scope) {
  ThreadTape* const tape = own_tape();
  if (tape == nullptr) {
    if (scope->checked_stream == nullptr) return;
    scope->unrecordable_call = "CUDA";
    scope->unrecordable_reason = "on a thread that is ending, where the layer can't check it.";
    return;
  }
  tape->open(*scope);
  if (scope->checked_stream != nullptr) tape->check.emplace(*scope);
}

void end(LayerScope* scope) {
  ThreadTape* const tape = this_thread.tape;
  if (tape == nullptr) return;
  if (tape->check && tape->check->belongs_to(*scope)) {
    tape->check->finish();
    tape->check.reset();
  }
  tape->close(*scope);
}

void drop_executables() {
  try {
    if (why_not_started() != nullptr) return;
    drop_all_executables();
    for (ThreadTape* tape = first_tape(); tape != nullptr; tape = tape->next) tape->forget_bursts();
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
      if (why_not_started() == nullptr) set_memory_limit(bytes);
    },
    drop_executables,
    [](std::size_t* count, std::size_t* bytes) {
      *count = SegmentGraph::total_count();
      *bytes = SegmentGraph::total_bytes();
    },
};

}  // namespace

[[gnu::visibility("default")]] const LayerInterface* capgraph_layer_interface(
    std::uint32_t version) {
  return version == layer_interface_version ? &functions : nullptr;
}

}  // namespace capgraph::detail

using capgraph::detail::ThreadTape;

[[gnu::visibility("default")]] int capgraph_defer_begin() {
  ThreadTape* const tape =
      capgraph::detail::start_or_warn() ? capgraph::detail::own_tape() : nullptr;
  if (tape == nullptr) return 0;
  if (tape->own_scope_depth++ == 0) tape->open(tape->own_scope);
  return capgraph::detail::why_stood_aside() == nullptr ? 1 : 0;
}

[[gnu::visibility("default")]] void capgraph_defer_end() {
  using capgraph::detail::this_thread;
  ThreadTape* const tape = this_thread.tape;
  if (tape != nullptr && tape->own_scope_depth > 0) {
    if (--tape->own_scope_depth == 0) tape->close(tape->own_scope);
  } else if (capgraph::detail::why_not_started() == nullptr && !this_thread.ending) {
    capgraph::detail::warn(
        "capgraph_defer_end was called on a thread that has no capgraph_defer_begin open, and did "
        "nothing.");
  }
}
