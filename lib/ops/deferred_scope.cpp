#include "ops/deferred_scope.hpp"

#include <utility>

namespace capgraph::detail {
namespace {

thread_local DeferredScope* innermost = nullptr;

}  // namespace

DeferredScope::DeferredScope() noexcept : outer_(std::exchange(innermost, this)) {}

DeferredScope::~DeferredScope() {
  DeferredScope** link = &innermost;
  while (*link != nullptr && *link != this) link = &(*link)->outer_;
  if (*link != nullptr) *link = outer_;
}

bool DeferredScope::in_warm_up() noexcept {
  for (const DeferredScope* scope = innermost; scope != nullptr; scope = scope->outer_) {
    if (scope->precedes_recording()) return true;
  }
  return false;
}

bool DeferredScope::record_separately(const StreamRef& stream, BodyRef work) {
  DeferredScope* const scope = innermost;
  if (scope == nullptr || in_warm_up()) return false;
  scope->record_part(stream, work);
  return true;
}

}  // namespace capgraph::detail
