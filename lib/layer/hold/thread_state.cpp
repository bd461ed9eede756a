#include "layer/hold/thread_state.hpp"

#include "layer/send/streams.hpp"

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

void ThreadState::note_wait(Record::Duration blocked) noexcept {
  gatherer.note_wait();
  if (innermost_scope() != nullptr) {
    Record record;
    record.blocked = blocked;
    add(record);
  }
  if (StreamState* const stream = gatherer.latest_stream()) {
    for (const Record& build : stream->build_postponed(memory_limit())) add(build);
  }
}

void ThreadState::retire() noexcept {
  gatherer.retire();
  scopes_ = {};
  context_ = nullptr;
  devices_ = {};
  check.reset();
  own_scope_depth = 0;
}

}  // namespace capgraph::detail
