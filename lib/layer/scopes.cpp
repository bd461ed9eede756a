#include "layer/scopes.hpp"

#include "common/environment.hpp"
#include "layer/run_report.hpp"

#include <algorithm>

namespace capgraph::detail {
namespace {

// Each delay is repaid by this many times its length, so that delays cost half a percent at most.
constexpr std::int64_t repayment_factor = 200;
constexpr std::int64_t nanoseconds_saved_per_launch = 2'500;

std::int64_t now() noexcept {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

void Scopes::open(LayerScope& scope) noexcept {
  scope.outer = innermost_;
  innermost_ = &scope;
  launches_until_clock_ = 0;
}

void Scopes::close(LayerScope& scope) noexcept {
  LayerScope** link = &innermost_;
  while (*link != nullptr && *link != &scope) link = &(*link)->outer;
  if (*link != nullptr) *link = scope.outer;
  launches_until_clock_ = 0;
}

void Scopes::count_launch() const noexcept {
  for (LayerScope* scope = innermost_; scope != nullptr; scope = scope->outer) {
    ++scope->launches_seen;
  }
  report_launch();
}

void Scopes::count_segment(const SendResult& result) const noexcept {
  const std::size_t in_graph = result.in_graph ? result.kernels : 0;
  for (LayerScope* scope = innermost_; scope != nullptr; scope = scope->outer) {
    scope->launches_in_graphs += in_graph;
    scope->graphs += result.in_graph ? 1 : 0;
    scope->instantiations += result.built ? 1 : 0;
    scope->patched_nodes += result.patched;
  }
  if (in_graph > 0) report_graph(in_graph);
  if (innermost_ == nullptr) return;
  const auto saved =
      static_cast<std::int64_t>(in_graph > 0 ? in_graph - 1 : 0) * nanoseconds_saved_per_launch;
  innermost_->delays_repaid_at =
      std::max<std::int64_t>(innermost_->delays_repaid_at - (saved * repayment_factor), 0);
}

void Scopes::count_cut(const char* cause) const noexcept {
  for (LayerScope* scope = innermost_; scope != nullptr; scope = scope->outer) {
    LayerScope::Cut* const first = scope->cuts.data();
    LayerScope::Cut* const last = first + scope->cut_count;
    LayerScope::Cut* cut =
        std::find_if(first, last, [&](const auto& c) { return c.cause == cause; });
    if (cut != last) {
      ++cut->count;
      continue;
    }
    if (scope->cut_count < scope->cuts.size()) {
      ++scope->cut_count;
    } else {
      cut = std::min_element(first, last,
                             [](const auto& a, const auto& b) { return a.count < b.count; });
    }
    *cut = {cause, 1};
  }
  report_cut(cause);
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
  for (LayerScope* scope = innermost_; scope != nullptr; scope = scope->outer) scope->paused = true;
  report_pause();
  return true;
}

}  // namespace capgraph::detail
