#include "layer/hold/holding.hpp"

#include "layer/hold/threads.hpp"
#include "layer/hold/timer.hpp"
#include "layer/process/availability.hpp"
#include "layer/process/library_checks.hpp"
#include "layer/process/messages.hpp"

namespace capgraph::detail {
namespace {

void check_libraries() noexcept {
  try {
    if (const std::string cause = check_new_libraries(); !cause.empty()) stand_aside(cause.c_str());
  } catch (const std::bad_alloc&) {
    stand_aside("memory ran out.");
  }
}

}  // namespace

bool may_hold(ThreadState& state) {
  if (why_stood_aside() == nullptr) check_libraries();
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

void before_dlopen() noexcept {
  if (this_thread.handling || this_thread.inside_layer) return;
  const Handling handling;
  send_own("dlopen");
}

}  // namespace capgraph::detail
