#include "region/policy/recording_policy.hpp"

#include "common/hash.hpp"

#include <utility>

namespace capgraph::detail {
namespace {

// Building an executable costs about what two uses of one save.
constexpr long long build_cost = 2;

// A new shape shows only once it is recorded, so an unkeyed region gives up sooner than a keyed
// one.
constexpr int least_unproven_shapes = 32;

}  // namespace

std::size_t RecordingPolicy::History::hash_of(Subject subject) {
  return mix(subject.key != nullptr ? subject.key->hash() : 0, subject.context);
}

RecordingPolicy::History& RecordingPolicy::find_or_add(Subject subject, const Options& options) {
  if (History* const known = histories_.of(subject)) return *known;
  if (subject.key != nullptr) ++new_keys_;
  return histories_.add(subject, 4 * static_cast<std::size_t>(std::max(options.max_graphs, 64)));
}

RecordingPolicy::Verdict RecordingPolicy::admit(Subject subject, const Options& options, bool warm,
                                                std::uint64_t now) {
  const std::lock_guard lock(mutex_);
  if (gave_up(options)) return Verdict::back_off;
  History& history = find_or_add(subject, options);
  const bool warms_up = !warm && history.warm_ups < options.warmup_calls;
  if (!warms_up && (history.failures.skip() || history.waste.skip() || churn_.skip())) {
    return Verdict::back_off;
  }
  // An evicted key's new warm-up would hide how long it had gone unused.
  if (!warms_up || !history.had_graph) {
    history.previous_turn = std::exchange(history.latest_turn, now);
  }
  if (warms_up) {
    return new_keys_ > std::max(options.max_graphs, 64) ? Verdict::warm_up_endlessly
                                                        : Verdict::warm_up;
  }
  return tape_.skip() ? Verdict::record_without_tape : Verdict::record;
}

std::uint64_t RecordingPolicy::previous_turn(Subject subject) {
  const std::lock_guard lock(mutex_);
  const History* const history = histories_.of(subject);
  return history != nullptr ? history->previous_turn : UINT64_MAX;
}

void RecordingPolicy::warmed_up(Subject subject) {
  const std::lock_guard lock(mutex_);
  History* const history = histories_.of(subject);
  if (history != nullptr && history->warm_ups < Options::unlimited) ++history->warm_ups;
}

int RecordingPolicy::failed(Subject subject, const Options& options) {
  const std::lock_guard lock(mutex_);
  has_failed_ = true;
  const int in_a_row = find_or_add(subject, options).failures.setback(options.max_backoff);
  // Each key backs off by itself, which is no help against a stream of new ones that all fail.
  if (subject.key != nullptr && in_a_row == 1) add_debt(true, options);
  return in_a_row;
}

void RecordingPolicy::wasted(Subject subject, const Options& options) {
  const std::lock_guard lock(mutex_);
  find_or_add(subject, options).waste.setback(options.max_backoff);
}

void RecordingPolicy::lacked_room(Subject subject, const Options& options) {
  const std::lock_guard lock(mutex_);
  find_or_add(subject, options).waste.pause(options.max_backoff);
}

void RecordingPolicy::recorded(Subject subject, bool has_graph) {
  const std::lock_guard lock(mutex_);
  new_keys_ = 0;
  History* const history = histories_.of(subject);
  if (history == nullptr) return;
  history->failures.reset();
  history->had_graph |= has_graph;
  if (has_graph) history->waste.reset();
  if (subject.key != nullptr && has_graph) history->warm_ups = 0;
}

bool RecordingPolicy::built(bool keyed, const Options& options) {
  const std::lock_guard lock(mutex_);
  return add_debt(keyed, options);
}

bool RecordingPolicy::add_debt(bool keyed, const Options& options) {
  const long long allowance =
      build_cost * (keyed ? options.max_graphs
                          : std::max(options.max_graphs / 2,
                                     std::min(options.max_graphs, least_unproven_shapes)));
  debt_ = std::min(debt_ + build_cost, allowance + build_cost);
  if (debt_ <= allowance / 2) churn_.reset();
  if (debt_ <= allowance) return false;
  churn_.setback(options.max_backoff);
  return true;
}

void RecordingPolicy::reused() {
  if (debt_.load(std::memory_order_relaxed) == 0 &&
      new_keys_.load(std::memory_order_relaxed) == 0) {
    return;
  }
  const std::lock_guard lock(mutex_);
  new_keys_ = 0;
  if (debt_ == 1) churn_.reset();
  if (debt_ > 0) --debt_;
}

void RecordingPolicy::tape_held() {
  const std::lock_guard lock(mutex_);
  tape_.reset();
}

void RecordingPolicy::tape_broke(const Options& options) {
  const std::lock_guard lock(mutex_);
  tape_.setback(options.max_backoff);
}

void RecordingPolicy::reset() {
  const std::lock_guard lock(mutex_);
  histories_ = {};
  has_failed_ = false;
  churn_.reset();
  tape_.reset();
  debt_ = 0;
  new_keys_ = 0;
}

}  // namespace capgraph::detail
