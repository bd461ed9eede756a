#include "layer/hold/thread_state.hpp"

#include "layer/send/streams.hpp"

namespace capgraph::detail {

void ThreadState::open(LayerScope& scope) noexcept {
  const Handling handling;
  gatherer.undisturbed([&] { scopes_.open(scope, &scope == &whole_thread); });
}

void ThreadState::close(LayerScope& scope) noexcept {
  const Handling handling;
  if (scopes_.innermost() == &scope && (scope.outer == nullptr || scope.outer == &whole_thread)) {
    gatherer.send_own(nullptr);
  }
  gatherer.undisturbed([&] { scopes_.close(scope); });
}

void ThreadState::note_wait(Stopwatch& watch) noexcept {
  gatherer.note_wait();
  follows_event_ = false;
  gatherer.undisturbed([&] {
    if (!scopes_.is_watched()) return;
    Record record;
    record.is_wait = true;
    record.blocked = watch.lap();
    record.ended = watch.last();
    scopes_.add(record);
  });
  if (StreamState* const stream = gatherer.latest_stream()) {
    for (const Record& build : stream->build_postponed(memory_limit())) add(build);
  }
}

void ThreadState::note_event() noexcept {
  follows_event_ = true;
  if (events_until_loop_ == 0) return;
  if (--events_until_loop_ == 0) gatherer.undisturbed([&] { scopes_.end_warm_up(); });
}

LayerScope ThreadState::counts_so_far() noexcept {
  const Handling handling;
  gatherer.send_own(nullptr);
  LayerScope copy;
  gatherer.undisturbed([&] {
    scopes_.add_unrecorded();
    copy = environment::defer_all() ? whole_thread : own_scope;
  });
  return copy;
}

void ThreadState::retire() noexcept {
  gatherer.retire();
  scopes_.end_thread();
  follows_event_ = false;
  context_ = nullptr;
  devices_ = {};
  check.reset();
  own_scope = {};
  own_scope_depth = 0;
}

}  // namespace capgraph::detail
