#include "layer/watch/saving_estimate.hpp"

#include <utility>

namespace capgraph::detail {
namespace {

using namespace std::chrono_literals;
using Duration = Record::Duration;

constexpr auto relaxed = std::memory_order_relaxed;

/// From the end of a kernel until the host knows, and from a launch until its kernel starts. It is
/// also about what a segment that is cut short costs.
constexpr Duration round_trip = 5us;

/// The most that a call is likely to take by itself. The rest of its time goes on earlier work.
Duration own_cost(const CallFacts& facts) {
  const long bytes_per_ns =
      facts.direction == Direction::on_device || facts.kind == CallKind::clear ? 1000 : 8;
  switch (facts.kind) {
    case CallKind::copy:
    case CallKind::clear: return 3us + Duration(facts.bytes / bytes_per_ns);
    case CallKind::allocation: return 1s;
    case CallKind::release: return 200us;
    case CallKind::wait: return 0us;
    default: return 3us;
  }
}

void add(CallSite::Number& sum, Duration time) {
  if (time > 0ns) sum.fetch_add(static_cast<std::uint64_t>(time.count()), relaxed);
}

void follow(CallSite& site, CallSite::Index leader) {
  site.followed.fetch_add(1, relaxed);
  site.leader.store(leader, relaxed);
}

}  // namespace

void SavingEstimate::add_send(Duration time, bool on_other_stream) noexcept {
  if (sent_.load(relaxed) == 0ns) sent_.store(time, relaxed);
  if (on_other_stream) changed_stream_.store(true, relaxed);
}

void SavingEstimate::finish_wait() noexcept {
  if (wait_.site == nullptr) return;
  const Duration gap = std::max(sent_.load(relaxed), launched_) - wait_.end - wait_.in_later_calls;
  const Duration saving = std::min(wait_.spent, wait_.credited + std::max(gap, 0ns));
  add(wait_.site->saving_ns, saving - wait_.credited);
  if (wait_.might_be_skipped && !changed_stream_.load(relaxed)) {
    add(wait_.site->skippable_ns, saving);
  }
}

void SavingEstimate::add_call(const Call& call) noexcept {
  const Duration spent = call.end - call.start;
  const Duration credit = std::min(spent, round_trip + own_cost(call.facts));
  add(call.site.spent_ns, spent);
  add(call.site.saving_ns, credit);
  // Such a read and its wait are one trip, and neither is of use without the other.
  if (call.facts.waits && async_read_ != nullptr) {
    follow(*std::exchange(async_read_, nullptr), follows_wait() ? wait_.index : call.index);
  }
  if (!call.facts.waits && call.facts.direction == Direction::to_host) async_read_ = &call.site;
  if (follows_wait()) {
    // If the earlier wait were removed, this call would wait in its place.
    if (call.facts.waits && call.start - wait_.end - wait_.in_later_calls < wait_.spent + 20us) {
      follow(call.site, wait_.index);
    }
    wait_.in_later_calls += spent;
    wait_.might_be_skipped &= call.facts.kind == CallKind::wait;
  } else if (call.facts.waits) {
    finish_wait();
    wait_ = {&call.site, call.index, spent, call.end, credit, 0ns, call.might_be_skipped};
    launched_ = 0ns;
    sent_.store(0ns, relaxed);
    changed_stream_.store(false, relaxed);
  }
}

}  // namespace capgraph::detail
