#include "layer/hold/thread_state.hpp"

namespace capgraph::detail {

void ThreadState::open(LayerScope& scope) noexcept {
  const Handling handling;
  gatherer.undisturbed([&] { scopes_.open(scope); });
}

void ThreadState::close(LayerScope& scope) noexcept {
  const Handling handling;
  if (scopes_.innermost() == &scope && (scope.outer == nullptr || scope.outer == &whole_thread)) {
    gatherer.send_own(nullptr);
  }
  gatherer.undisturbed([&] { scopes_.close(scope); });
}

void ThreadState::retire() noexcept {
  gatherer.retire();
  scopes_ = {};
  check.reset();
  own_scope_depth = 0;
}

}  // namespace capgraph::detail
