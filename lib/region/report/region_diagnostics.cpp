#include "region/report/region_diagnostics.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "common/segment_summary.hpp"

#include <algorithm>
#include <new>

namespace capgraph::detail {
namespace {

constexpr int lasting_streak = 3;

/// These are noted only once they are beyond doubt.
bool warns_at_once(WarningKind kind) {
  switch (kind) {
    case WarningKind::new_keys:
    case WarningKind::churn:
    case WarningKind::unverifiable:
    case WarningKind::stray_work:
    case WarningKind::unchecked_fork:
    case WarningKind::slower_than_eager:
    case WarningKind::idle_stream:
    case WarningKind::lack_of_memory: return true;
    default: return false;
  }
}

}  // namespace

void RegionDiagnostics::note(WarningKind kind, std::string_view reason) {
  LogLevel level = LogLevel::debug;
  {
    const std::lock_guard lock(mutex_);
    const bool repeated = last_reason_ == reason;
    if (!repeated) last_reason_ = reason;
    if (kind != WarningKind::harmless && streak_ < lasting_streak) ++streak_;
    auto warned = warned_[static_cast<std::size_t>(kind)];
    if (kind != WarningKind::harmless && !warned && reason != reason_for_twice_ &&
        (streak_ == lasting_streak || warns_at_once(kind))) {
      warned = true;
      level = LogLevel::warn;
    } else if (repeated && kind != WarningKind::failed_recording) {
      return;
    }
  }
  log_reason(level, kind, reason);
}

void RegionDiagnostics::warn_once(WarningKind kind, std::string_view reason) {
  std::unique_lock lock(mutex_);
  last_reason_ = reason;
  if (warned_[static_cast<std::size_t>(kind)]) return;
  warned_.set(static_cast<std::size_t>(kind));
  lock.unlock();
  log_reason(LogLevel::warn, kind, reason);
}

void RegionDiagnostics::log_reason(LogLevel level, WarningKind kind,
                                   std::string_view reason) const {
  if (!logs(level)) return;
  const bool eager = kind != WarningKind::unverifiable && kind != WarningKind::empty_body &&
                     kind != WarningKind::unrecordable_key && kind != WarningKind::idle_stream;
  log(level, place_, text("{}{}", eager ? "running eagerly: " : "", reason));
}

void RegionDiagnostics::note_second_run(WarningKind kind, std::string_view reason,
                                        std::string_view way_out) {
  std::unique_lock lock(mutex_);
  const bool first = reason_for_twice_.empty();
  if (first) reason_for_twice_ = reason;
  lock.unlock();
  if (first) {
    log(LogLevel::warn, place_,
        text("host code ran twice, since the body's recording was dropped and it is now running "
             "eagerly: {} {}",
             reason, way_out));
  }
  note(kind, reason);
}

void RegionDiagnostics::keep_reason(std::string_view reason) {
  const std::lock_guard lock(mutex_);
  last_reason_ = reason;
}

void RegionDiagnostics::add(const LayerScope& scope) noexcept {
  deferred_.add(scope.tally);
  if (const char* const reason = scope.stood_aside != nullptr ? scope.stood_aside : scope.reason) {
    layer_reason_.store(reason, std::memory_order_relaxed);
  }
  if (scope.cut_count == 0) return;
  const std::lock_guard lock(mutex_);
  for (std::size_t i = 0; i < scope.cut_count; ++i) {
    const LayerScope::Cut& cut = scope.cuts[i];
    const auto known = std::find_if(cuts_.begin(), cuts_.end(),
                                    [&](const auto& other) { return other.cause == cut.cause; });
    if (known != cuts_.end()) {
      known->count += cut.count;
      continue;
    }
    try {
      cuts_.push_back(cut);
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): only a count is lost.
    }
  }
}

Stats RegionDiagnostics::stats() const {
  Stats stats;
  stats.calls = calls.get();
  stats.eager_runs = eager_runs.get();
  stats.launches = launches.get();
  stats.captures = captures.get();
  stats.failed_captures = failed_captures.get();
  stats.updates = updates.get();
  stats.refused_updates = refused_updates.get();
  stats.instantiations = instantiations.get();
  stats.replays = replays.get();
  stats.taped_runs = taped_runs.get();
  stats.patched_nodes = patched_nodes.get();
  stats.deferred_calls = deferred_calls.get();
  add_tally(stats, deferred_);
  stats.tape_reason = tape_reason_.load(std::memory_order_relaxed);
  const std::lock_guard lock(mutex_);
  stats.last_reason = !last_reason_.empty() ? last_reason_ : layer_reason_.load();
  for (const LayerScope::Cut& cut : cuts_) add_cut(stats.cuts, cut.cause, cut.count);
  return stats;
}

}  // namespace capgraph::detail
