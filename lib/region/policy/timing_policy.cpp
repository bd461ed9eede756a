#include "region/policy/timing_policy.hpp"

#include "common/hash.hpp"

#include <algorithm>
#include <utility>

namespace capgraph::detail {
namespace {

constexpr double margin = 1.1;

constexpr int window_calls = 128;
// Calls that take a tenth of a second each can't wait for a full window.
constexpr int least_window_calls = 2;
constexpr std::chrono::milliseconds long_window{50};

constexpr int enough_evidence = 8;
constexpr int weight_of_a_win = 3;
// It takes three wins, since a slow eager call can come of something that happens only once.
constexpr int least_evidence = -2 * weight_of_a_win;
// A loss by this much, which noise hardly ever causes, weighs as much. Eight would take seconds.
constexpr double great_ratio = 20;
constexpr std::chrono::milliseconds great_cost{10};

// The round that ends a rest should cost no more than a fiftieth of it.
constexpr double rest_per_loss = 50;
constexpr double shortest_rest = 256;
constexpr double longest_rest = 100'000;

}  // namespace

TimingPolicy::Turn TimingPolicy::next_turn() noexcept {
  int left = eager_turns_.load(std::memory_order_relaxed);
  while (left > 0) {
    if (eager_turns_.compare_exchange_weak(left, left - 1, std::memory_order_relaxed)) {
      return left == 1 ? Turn::timed_eager : Turn::eager;
    }
  }
  return Turn::record;
}

void TimingPolicy::ran_eagerly(Microseconds start, Microseconds cost) {
  const std::lock_guard lock(mutex_);
  if (in_trial_) eager_call_ = {start, cost};
}

std::optional<TimingPolicy::Loss> TimingPolicy::recorded(const RecordedCall& call) {
  const std::lock_guard lock(mutex_);
  if (!in_trial_) return watch(call);
  if (const auto eager = std::exchange(eager_call_, std::nullopt)) {
    round_ = {*eager, call};
    round_is_open_ = true;
  } else if (eager_turns_ == 0 && !round_is_open_) {
    start_round();  // The timed call threw, or is still running on another thread.
  }
  return std::nullopt;
}

std::optional<TimingPolicy::Loss> TimingPolicy::watch(const RecordedCall& call) {
  window_ = {window_.calls + 1, window_.nodes + call.nodes, window_.cost + call.cost};
  if (window_.calls < (window_.cost < long_window ? window_calls : least_window_calls)) {
    return std::nullopt;
  }
  const Window window = std::exchange(window_, {});
  if (window.nodes == static_cast<std::size_t>(window_calls) && window.calls == window_calls) {
    return give_up({call.cost, call.cost, true});
  }
  if (window.cost > margin * tolerated_per_node_ * static_cast<double>(window.nodes)) {
    evidence_ = 0;
    // The first eager calls may have much to set up, as with the layer.
    start_round(rounds_ == 0 ? window.calls / 8 : 0);
  }
  // What a trial found goes out of date.
  tolerated_per_node_ = std::max(cheapest_launch, tolerated_per_node_ * 0.99);
  return std::nullopt;
}

std::optional<TimingPolicy::Loss> TimingPolicy::end_round(Microseconds now) {
  const std::lock_guard lock(mutex_);
  if (!round_is_open_.exchange(false)) return std::nullopt;
  const RecordedCall& call = round_.recorded;
  const Microseconds eager = round_.eager.cost;
  // Eager branches wait for the GPU inside the call, and recorded ones leave that to the caller. So
  // whole passes of the caller's loop are compared too, if little else in it could blur them.
  const Loss calls{call.cost, eager, call.nodes == 1};
  const Loss passes{now - call.start, call.start - round_.eager.start, calls.one_node};
  const bool pass_was_slower =
      passes.eager >= eager && passes.eager < 2 * eager && passes.recorded > margin * passes.eager;
  const bool call_was_slower = call.cost > margin * eager;
  const bool lost = calls.one_node || (!call.hidden && (call_was_slower || pass_was_slower));
  const bool by_much = call.cost > great_ratio * eager && call.cost > great_cost;
  const int weight_of_loss = by_much ? weight_of_a_win : 1;
  evidence_ += lost ? weight_of_loss : -weight_of_a_win;
  if (evidence_ >= enough_evidence) {
    return give_up(call_was_slower || calls.one_node ? calls : passes);
  }
  if (evidence_ >= least_evidence) {
    start_round();
    return std::nullopt;
  }
  // In steps, so that one disturbed round can't make the region blind.
  tolerated_per_node_ = std::min(std::max(eager, call.cost) / static_cast<double>(call.nodes),
                                 4 * tolerated_per_node_);
  in_trial_ = false;
  return std::nullopt;
}

void TimingPolicy::start_round(int warm_up_calls) {
  // The first eager call may wait for a graph, so it isn't timed. The number varies, so that a
  // body whose work has a period isn't always recorded at its heaviest.
  eager_turns_ = warm_up_calls + 2 + static_cast<int>(mix(mix(0, ++rounds_), 1) % 2);
  in_trial_ = true;
}

TimingPolicy::Loss TimingPolicy::give_up(const Loss& loss) {
  const double calls_lost = loss.eager.count() > 0 ? (loss.recorded / loss.eager) - 1 : 0;
  eager_turns_ =
      static_cast<int>(std::clamp(rest_per_loss * calls_lost, shortest_rest, longest_rest));
  evidence_ = enough_evidence;
  in_trial_ = true;
  return loss;
}

void TimingPolicy::reset() {
  const std::lock_guard lock(mutex_);
  eager_turns_ = 0;
  in_trial_ = false;
  window_ = {};
  tolerated_per_node_ = cheapest_launch;
  round_is_open_ = false;
  eager_call_.reset();
}

}  // namespace capgraph::detail
