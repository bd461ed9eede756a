#include "layer/hold/holding.hpp"

#include "layer/hold/threads.hpp"
#include "layer/hold/timer.hpp"
#include "layer/process/availability.hpp"
#include "layer/process/library_checks.hpp"
#include "layer/process/messages.hpp"

namespace capgraph::detail {
namespace {

/// @param check returns a cause to stand aside, or nothing.
template <class Check>
void stand_aside_if(Check check) noexcept {
  try {
    if (why_stood_aside() != nullptr) return;
    if (const std::string cause = check(); !cause.empty()) stand_aside(cause.c_str());
  } catch (const std::bad_alloc&) {
    stand_aside("memory ran out.");
  }
}

}  // namespace

bool may_hold(ThreadState& state) {
  stand_aside_if(check_new_libraries);
  if (why_stood_aside() == nullptr) {
    prepare_for_exit();
    if (start_timer()) return true;
    stand_aside("it can't start a thread.");
  }
  LayerScope* const scope = state.innermost_scope();
  scope->stood_aside = why_stood_aside();
  if (scope == &state.own_scope || scope == &state.whole_thread) warn_inactive(scope->stood_aside);
  return false;
}

void before_dlopen(int flags) noexcept {
  if (is_abandoned()) return;
  // Loading takes long, and the new library must be checked before anything more is held.
  if (!this_thread.inside_layer) send_own("dlopen");
  stand_aside_if([&] { return check_before_dlopen(flags); });
}

}  // namespace capgraph::detail
