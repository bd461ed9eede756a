#include "layer/holding.hpp"

#include "layer/availability.hpp"
#include "layer/messages.hpp"

namespace capgraph::detail {

bool may_hold(ThreadTape& tape) {
  check_new_libraries();
  const char* const reason = why_stood_aside();
  if (reason == nullptr) return true;
  LayerScope* const scope = tape.scopes().innermost();
  scope->stood_aside = reason;
  if (scope == &tape.own_scope || scope == &tape.whole_thread) warn_inactive(reason);
  return false;
}

}  // namespace capgraph::detail
