#include "layer/hold/scopes.hpp"

#include "common/environment.hpp"
#include "layer/process/records.hpp"

#include <algorithm>
#include <utility>

namespace capgraph::detail {
namespace {

// Each delay is repaid by this many times its length, so that delays cost half a percent at most.
constexpr std::int64_t repayment_factor = 200;
constexpr std::int64_t nanoseconds_saved_per_launch = 2'500;

std::int64_t now() noexcept {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

constexpr const char* host_pauses =
    "the host keeps pausing after its launches, to compute or to poll memory, and holding them "
    "would delay them. So the layer stops deferring for a while. Wait, or end the scope, before "
    "the pause.";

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

void Scopes::open(LayerScope& scope) noexcept {
  if (held_launches_ > 0) add({});
  scope.outer = innermost_;
  innermost_ = &scope;
  launches_until_clock_ = 0;
}

void Scopes::close(LayerScope& scope) noexcept {
  if (held_launches_ > 0) add({});
  LayerScope** link = &innermost_;
  while (*link != nullptr && *link != &scope) link = &(*link)->outer;
  if (*link != nullptr) *link = scope.outer;
  launches_until_clock_ = 0;
}

void Scopes::add(Record record) noexcept {
  record.launches += std::exchange(held_launches_, 0);
  for (LayerScope* scope = innermost_; scope != nullptr; scope = scope->outer) {
    scope->tally.add(record);
    if (record.cause != nullptr) count_cut(*scope, record.cause);
    if (record.reason != nullptr) scope->reason = record.reason;
  }
  publish(record);
  if (innermost_ == nullptr || !record.in_graph) return;
  const auto saved = static_cast<std::int64_t>(record.kernels - 1) * nanoseconds_saved_per_launch;
  innermost_->delays_repaid_at =
      std::max<std::int64_t>(innermost_->delays_repaid_at - (saved * repayment_factor), 0);
}

void Scopes::count_delay(std::chrono::nanoseconds delay) const noexcept {
  if (innermost_ == nullptr) return;
  innermost_->delays_repaid_at =
      std::max(innermost_->delays_repaid_at, now()) + (delay.count() * repayment_factor);
}

bool Scopes::should_pause() noexcept {
  std::int64_t& repaid_at = innermost_->delays_repaid_at;
  if (repaid_at == 0) return false;
  // Reading the clock for every launch would slow a paused thread by over a percent.
  if (launches_until_clock_ > 0) {
    --launches_until_clock_;
    return true;
  }
  const std::int64_t remaining = repaid_at - now();
  if (remaining <= 0) repaid_at = 0;
  if (remaining <= std::chrono::nanoseconds(environment::hold_limit()).count() * repayment_factor) {
    return false;
  }
  launches_until_clock_ = 15;
  Record record;
  record.reason = host_pauses;
  add(record);
  return true;
}

}  // namespace capgraph::detail
