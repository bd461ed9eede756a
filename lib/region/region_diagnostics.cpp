#include "region/region_diagnostics.hpp"

#include "base/log.hpp"
#include "base/text.hpp"

namespace capgraph::detail {
namespace {

constexpr int lasting_streak = 3;

/// These are noted only once they are beyond doubt.
bool warns_at_once(WarningKind kind) {
  return kind == WarningKind::new_keys || kind == WarningKind::churn ||
         kind == WarningKind::unverifiable || kind == WarningKind::stray_work ||
         kind == WarningKind::unchecked_fork;
}

}  // namespace

void RegionDiagnostics::note(WarningKind kind, std::string_view reason) {
  LogLevel level = LogLevel::debug;
  {
    const std::lock_guard lock(mutex_);
    const bool repeated = last_reason_ == reason;
    if (!repeated) last_reason_ = reason;
    if (kind != WarningKind::harmless && streak_ < lasting_streak) ++streak_;
    const unsigned bit = 1U << static_cast<unsigned>(kind);
    if (kind != WarningKind::harmless && (warned_ & bit) == 0 &&
        (streak_ == lasting_streak || warns_at_once(kind))) {
      warned_ |= bit;
      level = LogLevel::warn;
    } else if (repeated && kind != WarningKind::failed_recording) {
      return;
    }
  }
  if (!logs(level)) return;
  const bool eager = kind != WarningKind::unverifiable && kind != WarningKind::empty_body;
  log(level, place_, text("{}{}", eager ? "running eagerly: " : "", reason));
}

void RegionDiagnostics::keep_reason(std::string_view reason) {
  const std::lock_guard lock(mutex_);
  last_reason_ = reason;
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
  stats.tape_reason = tape_reason_.load(std::memory_order_relaxed);
  const std::lock_guard lock(mutex_);
  stats.last_reason = last_reason_;
  return stats;
}

}  // namespace capgraph::detail
