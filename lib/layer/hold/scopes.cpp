#include "layer/hold/scopes.hpp"

#include "layer/process/availability.hpp"

#include <algorithm>
#include <utility>

namespace capgraph::detail {
namespace {

constexpr const char* holding_loses =
    "the layer stopped deferring for a while, because it measured that plain launches were "
    "quicker. "
    "That happens where the host computes or polls between its launches, or after them.";

void count_cut(LayerScope& scope, const char* cause) {
  LayerScope::Cut* const first = scope.cuts.data();
  LayerScope::Cut* const last = first + scope.cut_count;
  LayerScope::Cut* cut = std::find_if(first, last, [&](const auto& c) { return c.cause == cause; });
  if (cut != last) {
    ++cut->count;
    return;
  }
  if (scope.cut_count < scope.cuts.size()) {
    ++scope.cut_count;
  } else {
    cut = std::min_element(first, last,
                           [](const auto& a, const auto& b) { return a.count < b.count; });
  }
  *cut = {cause, 1};
}

}  // namespace

void Scopes::open(LayerScope& scope, bool whole_thread) noexcept {
  add_unrecorded();
  scope.outer = innermost_;
  innermost_ = &scope;
  if (whole_thread) {
    whole_thread_ = &scope;
  } else if (!holds_.load(std::memory_order_relaxed)) {
    end_warm_up();
  }
}

void Scopes::end_warm_up() noexcept {
  policy_.end_warm_up();
  holds_.store(policy_.holds(), std::memory_order_relaxed);
}

void Scopes::close(LayerScope& scope) noexcept {
  add_unrecorded();
  LayerScope** link = &innermost_;
  while (*link != nullptr && *link != &scope) link = &(*link)->outer;
  if (*link != nullptr) *link = scope.outer;
}

void Scopes::end_thread() noexcept {
  add_unrecorded();
  policy_.note_thread_end();
  innermost_ = nullptr;
  whole_thread_ = nullptr;
}

bool Scopes::is_known_loop() const noexcept { return innermost_ != whole_thread_ || !is_timed(); }

void Scopes::add(Record record) noexcept {
  record.launches += std::exchange(unrecorded_launches_, 0);
  record.savings = std::exchange(unrecorded_savings_, {});
  if (forgets_policy_.load(std::memory_order_relaxed)) {
    forgets_policy_ = false;
    policy_ = {};
    policy_.end_warm_up();
  }
  // What a thread does in a pause says nothing of what holding is worth.
  if (is_timed() && (record.steps > 0 || !is_paused())) {
    policy_.add(record);
    if (policy_.has_given_up() && record.launches > 0) {
      record.reason = why_stood_aside() != nullptr ? why_stood_aside() : holding_loses;
    }
  }
  holds_.store(policy_.holds(), std::memory_order_relaxed);
  if (innermost_ == nullptr) return;
  for (LayerScope* scope = innermost_; scope != nullptr; scope = scope->outer) {
    scope->tally.add(record);
    if (record.cause != nullptr) count_cut(*scope, record.cause);
    if (record.reason != nullptr) scope->reason = record.reason;
  }
  publish(record);
  if (kept_sites() != nullptr) log_.add(record);
}

void Scopes::add_unrecorded() noexcept {
  if (unrecorded_launches_ > 0 || !unrecorded_savings_.is_empty()) add({});
}

void Scopes::add_plain_launches() noexcept {
  Record record;
  record.ended = read_clock();
  add(record);
}

void Scopes::add_paused_launch() noexcept {
  add_unrecorded();
  Record record;
  record.launches = 1;
  record.reason = explain_pause();
  record.ended = read_clock();
  add(record);
}

}  // namespace capgraph::detail
