#include "layer/watch/thread_log.hpp"

#include "layer/process/records.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <utility>

namespace capgraph::detail {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;

CallSite::Index index_of(const CallSite& site) {
  return static_cast<CallSite::Index>(&site - kept_sites()->sites.data());
}

/// Two threads may lose each other's size, until the next call of that size.
void note_size(CallSite& site, std::size_t bytes) {
  const std::uint64_t least = site.least_bytes.load(relaxed);
  if (bytes != 0 && (least == 0 || bytes < least)) site.least_bytes.store(bytes, relaxed);
  if (bytes > site.most_bytes.load(relaxed)) site.most_bytes.store(bytes, relaxed);
}

}  // namespace

void ThreadLog::adopt() noexcept {
  owner_.store(&this_thread, relaxed);
  thread_id_.store(0, relaxed);
}

void ThreadLog::add(const Record& record) noexcept {
  const bool is_own = owner_.load(relaxed) == &this_thread;
  if (is_own && thread_id_.load(relaxed) == 0) thread_id_ = static_cast<int>(syscall(SYS_gettid));
  if (record.kernels > 0) estimate_.add_send(record.ended, record.preparing.count() > 0);
  add_to_timeline(record);
  if (!is_own) return;
  // A segment that is expected to be cut is sent just before.
  if (record.steps > 0) cut_cost_ = record.patching + record.launching;
  if (record.cause != nullptr) cut_ = record.cause;
  const char* const why = record.not_held != nullptr ? record.not_held : record.reason;
  if (why == nullptr || record.in_graph) return;
  why_unheld_ = why;
  unheld_ += record.steps > 0 ? record.kernels : record.launches;
}

void ThreadLog::add_to_timeline(const Record& record) const noexcept {
  using Kind = TimelineEvent::Kind;
  if (record.ended == Record::Duration::zero() || record.steps + record.launches == 0) return;
  TimelineEvent* const event = claim_event();
  if (event == nullptr) return;
  event->built = record.built;
  event->thread = thread_id_.load(relaxed);
  event->number = static_cast<std::uint32_t>(record.steps > 0 ? record.kernels : record.launches);
  event->patched = static_cast<std::uint32_t>(record.patched);
  event->gathering = record.gathering.count();
  event->start = (record.ended - record.sending() - record.blocked).count();
  event->end = record.ended.count();
  const Kind of_send = record.in_graph ? Kind::graph : Kind::one_by_one;
  event->kind.store(record.steps > 0 ? of_send : Kind::plain_launches, std::memory_order_release);
}

void ThreadLog::add_cut(const DriverCall& call) noexcept {
  const CallFacts facts{CallKind::cut};
  const SiteKind kind{&call.entry(), cut_ != call.name() ? cut_ : nullptr, facts.kind, false, {}};
  CallSite* const site = stacks_.find(*kept_sites(), call, kind);
  if (site == nullptr) return;
  site->count.fetch_add(1, relaxed);
  estimate_.add_call({*site, index_of(*site), facts, {}, cut_cost_});
}

void ThreadLog::add_unheld(const DriverCall& call) noexcept {
  const std::size_t launches = std::exchange(unheld_, 0);
  const SiteKind kind{&call.entry(), why_unheld_, CallKind::unheld, false, {}};
  CallSite* const site = stacks_.find(*kept_sites(), call, kind);
  if (site != nullptr) site->count.fetch_add(launches, relaxed);
}

void ThreadLog::end_call(const DriverCall& call, const CallFacts& facts, Record::Duration start,
                         Record::Duration end, bool might_be_skipped) noexcept {
  const SiteKind kind{&call.entry(), nullptr, facts.kind, facts.waits, facts.direction};
  CallSite* const site = stacks_.find(*kept_sites(), call, kind);
  if (site == nullptr) return;
  site->count.fetch_add(1, relaxed);
  note_size(*site, facts.bytes);
  estimate_.add_call({*site, index_of(*site), facts, start, end, might_be_skipped});
  if (TimelineEvent* const event = claim_event()) {
    if (thread_id_.load(relaxed) == 0) thread_id_ = static_cast<int>(syscall(SYS_gettid));
    event->thread = thread_id_.load(relaxed);
    event->number = index_of(*site);
    event->start = start.count();
    event->end = end.count();
    event->kind.store(TimelineEvent::Kind::call, std::memory_order_release);
  }
}

}  // namespace capgraph::detail
