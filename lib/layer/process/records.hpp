#pragma once

#include "common/record.hpp"
#include "layer/process/run_log.hpp"

// What this process tells `capgraph-run` for its report, comparison or timeline, and the sites that
// it keeps for `capgraph::report`. If nobody has asked for them, these do nothing.
namespace capgraph::detail {

/// Counts this process among those that use the driver.
void publish_process() noexcept;

void publish(const Record& record) noexcept;

/// Whether calls must be watched, for the functions below.
[[nodiscard]] inline std::atomic<bool>& is_watching() noexcept {
  static std::atomic<bool> flag{false};
  return flag;
}

/// Whether that goes for calls outside scopes too.
[[nodiscard]] bool publishes() noexcept;

void publish_launch() noexcept;
[[nodiscard]] bool has_launched() noexcept;
void publish_wait(Record::Duration start, Record::Duration end) noexcept;

/// Null unless sites are kept.
[[nodiscard]] CallSites* kept_sites() noexcept;

/// Keeps them from now on. Null if there is no memory for that.
[[nodiscard]] const CallSites* keep_sites() noexcept;

/// A place in the timeline, with its process filled in. Null if there is none, or it is full.
[[nodiscard]] TimelineEvent* claim_event() noexcept;

}  // namespace capgraph::detail
