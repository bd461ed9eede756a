#include "layer/send/build_budget.hpp"

#include <algorithm>

namespace capgraph::detail {
namespace {

// In nanoseconds, from an H100.
constexpr std::int64_t build_cost = 20'000;
constexpr std::int64_t build_cost_per_step = 5'000;
constexpr std::int64_t saved_per_joined_step = 2'200;
constexpr std::int64_t patch_cost = 1'200;

constexpr std::int64_t most_credit = 30'000'000;
/// Where no loop is marked, what one loop has saved mustn't pay for much of the next one's time.
constexpr std::int64_t most_unmarked_credit = 5'000'000;
constexpr std::int64_t share_of_time = 100;
constexpr std::int64_t time_between_pardons = 10 * most_credit;
constexpr std::int64_t recent_use = 100'000'000;

std::int64_t cost_of_build(std::size_t steps) {
  return build_cost + (build_cost_per_step * static_cast<std::int64_t>(steps));
}

}  // namespace

bool BuildBudget::allows(const Build& build, Duration now) noexcept {
  const std::int64_t earned = (now.count() - earned_until_.exchange(now.count())) / share_of_time;
  // Time alone fills it no further than it began, since a long rest shows nothing of what pays.
  credit_ +=
      std::clamp<std::int64_t>(initial_credit - credit_, 0, std::max<std::int64_t>(earned, 0));
  const std::int64_t pause = cost_of_build(build.steps) * share_of_time * (build.spare ? 20 : 1);
  if (build.evicts && now.count() - crowded_at_ < pause) return false;
  const std::int64_t kept_back = build.spare ? initial_credit / 2 : 0;
  return credit_ - kept_back > (build.known_loop ? -most_credit : 0);
}

void BuildBudget::note_eviction(Duration last_used, Duration now) noexcept {
  if ((now - last_used).count() < recent_use) crowded_at_ = now.count();
}

BuildBudget::Duration BuildBudget::pay_for_build(std::size_t steps, bool spare) noexcept {
  const std::int64_t cost = cost_of_build(steps);
  credit_ -= spare ? cost * 3 / 2 : cost;
  return Duration(cost);
}

void BuildBudget::pay_for_stall(Duration stall) noexcept {
  credit_ -= std::clamp<std::int64_t>(stall.count(), 0, most_credit / 10);
}

void BuildBudget::add_savings(const Record& record, bool known_loop) noexcept {
  const std::int64_t most = known_loop ? most_credit : most_unmarked_credit;
  if (!record.in_graph || credit_.load(std::memory_order_relaxed) >= most) return;
  // In a marked loop, more graphs are likely to make the patches needless.
  const std::int64_t saved =
      (static_cast<std::int64_t>(record.steps - 1) * saved_per_joined_step) -
      (known_loop ? 0 : static_cast<std::int64_t>(record.patched) * patch_cost);
  // The other half is the program's, even if no new graph ever pays.
  if (saved > 0) credit_ += saved / 2;
}

void BuildBudget::begin_loop(Duration now) noexcept {
  if (credit_ >= 0 || now.count() - forgiven_at_ < time_between_pardons) return;
  forgiven_at_ = now.count();
  credit_ = 0;
}

BuildBudget& build_budget() noexcept {
  static BuildBudget budget;
  return budget;
}

}  // namespace capgraph::detail
