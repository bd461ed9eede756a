#include "layer/hold/holding.hpp"

#include "layer/hold/sending.hpp"
#include "layer/hold/sole_use.hpp"
#include "layer/hold/threads.hpp"
#include "layer/hold/timer.hpp"
#include "layer/process/availability.hpp"
#include "layer/process/background_thread.hpp"
#include "layer/process/library_checks.hpp"
#include "layer/process/messages.hpp"

namespace capgraph::detail {
namespace {

/// Null unless this thread may hold nothing, though others may.
const char* why_thread_holds_nothing(const ThreadState& state, int timer_processors) {
  if (state.drives_several_devices() && has_nccl()) {
    return "a thread launches on several GPUs in a process that has NCCL, where a graph's launch "
           "can deadlock. So that thread's launches aren't deferred. Use a thread or a process for "
           "each GPU.";
  }
  if (timer_processors < 2 && is_real_time()) {
    return "a real-time thread has the only processor, where it could keep the layer's timer from "
           "running. So that thread's launches aren't deferred. Give the process a second "
           "processor.";
  }
  return nullptr;
}

}  // namespace

bool may_hold(ThreadState& state) {
  const LibraryVerdict libraries =
      why_stood_aside() == nullptr ? check_libraries() : LibraryVerdict{};
  if (libraries.stop != nullptr) stand_aside(libraries.stop);
  if (why_stood_aside() == nullptr) {
    prepare_for_exit();
    if (const int timer_processors = start_timer()) {
      Record record;
      record.reason = libraries.pause != nullptr
                          ? libraries.pause
                          : why_thread_holds_nothing(state, timer_processors);
      if (record.reason != nullptr) state.add(record);
      return record.reason == nullptr;
    }
    stand_aside("it can't start a thread.");
  }
  LayerScope* const scope = state.innermost_scope();
  scope->stood_aside = why_stood_aside();
  if (scope == &state.own_scope || scope == &state.whole_thread) warn_inactive(scope->stood_aside);
  return false;
}

void before_dlopen() noexcept {
  if (this_thread.handling || this_thread.inside_layer) return;
  const Handling handling;
  if (has_sole_use()) end_sole_use("dlopen");
  send_own("dlopen");
}

}  // namespace capgraph::detail
