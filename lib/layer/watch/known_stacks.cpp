#include "layer/watch/known_stacks.hpp"

#include "common/environment.hpp"
#include "common/hash.hpp"

#include <unwind.h>

#include <cerrno>

namespace capgraph::detail {
namespace {

using Slot = KnownStacks::Slot;
using Word = std::uintptr_t;

constexpr std::size_t most_known = 1024;
/// Frames that are further apart are on different stacks.
constexpr std::ptrdiff_t longest_frame = std::ptrdiff_t{1} << 24U;

// Unwinding may take this share of the time, and run this far ahead of it.
constexpr int share_of_time = 50;
constexpr std::chrono::milliseconds advance{5};
/// One that takes longer has had to read a library's tables from the disk, which happens only once.
constexpr std::chrono::microseconds longest_unwinding{50};

/// Each slot is read only if those inside it have matched, and so its frame is there.
[[gnu::no_sanitize("address", "thread")]] bool is_unchanged(const Slot* slot, const Slot* end) {
  while (slot != end && *slot->place == slot->value) ++slot;
  return slot == end;
}

/// Where a function whose frame is this stretch keeps its return address. Null if it is signed.
[[gnu::no_sanitize("address", "thread")]] const Word* find_slot(const Word* low, const Word* high,
                                                                Word address) {
#if defined(__x86_64__)
  low = high - 1;
#endif
  while (low < high && *low != address) ++low;
  return low < high ? low : nullptr;
}

struct Unwinding {
  const Word* top;  ///< Frames below this are the layer's.
  std::vector<ReturnAddress> stack;
  std::vector<Slot> slots;
};

_Unwind_Reason_Code visit(_Unwind_Context* context, void* data) noexcept {
  Unwinding& found = *static_cast<Unwinding*>(data);
  const Word address = _Unwind_GetIP(context);
  const auto* const top =
      reinterpret_cast<const Word*>(_Unwind_GetCFA(context));  // NOLINT(*-int-to-ptr)
  if (found.stack.empty() && top != found.top) return _URC_NO_REASON;
  if (address == 0 || top < found.top || top - found.top > longest_frame) return _URC_END_OF_STACK;
  if (!found.stack.empty()) {
    if (const Word* const slot = find_slot(found.top, top, address)) {
      found.slots.push_back({slot, address});
    }
  }
  found.stack.push_back({address, _Unwind_GetRegionStart(context)});
  found.top = top;
  return found.stack.size() < CallSite::most_frames ? _URC_NO_REASON : _URC_END_OF_STACK;
}

Unwinding unwind(const DriverCall& call) {
  Unwinding found{call.top_of_stack(), {}, {}};
  found.stack.reserve(CallSite::most_frames);
  found.slots.reserve(CallSite::most_frames);
  _Unwind_Backtrace(visit, &found);
  found.slots.shrink_to_fit();
  return found;
}

}  // namespace

bool KnownStacks::may_unwind(bool is_crowded, Record::Duration now) noexcept {
  // A prime, so that it is in step with few loops.
  constexpr std::size_t misses_to_enter_crowd = 61;
  if (is_crowded && ++misses_ % misses_to_enter_crowd != 0) return false;
  paid_until_ = std::max(paid_until_, now);
  return paid_until_ - now < advance * share_of_time || !environment::self_timing();
}

CallSite* KnownStacks::find(CallSites& sites, const DriverCall& call,
                            const SiteKind& kind) noexcept {
  const std::size_t hash =
      mix(reinterpret_cast<Word>(call.top_of_stack()), reinterpret_cast<Word>(call.caller()));
  for (auto [entry, end] = known_.equal_range(hash); entry != end; ++entry) {
    const Known& known = entry->second;
    if (known.top == call.top_of_stack() && known.caller == call.caller() && known.kind == kind &&
        is_unchanged(known.slots.data(), known.slots.data() + known.slots.size())) {
      return known.site;
    }
  }
  const int old_errno = errno;
  CallSite* site = nullptr;
  try {
    Stopwatch watch;
    if (!may_unwind(is_crowded(sites, kind.kind), watch.last())) return find_site(sites, kind, {});
    Unwinding found = unwind(call);
    site = find_site(sites, kind, found.stack);
    // Each that shares a hash is one more to compare.
    constexpr std::size_t most_alike = 64;
    if (known_.count(hash) >= most_alike) known_.erase(hash);
    if (known_.size() >= most_known) known_.clear();
    known_.emplace(hash,
                   Known{call.top_of_stack(), call.caller(), kind, std::move(found.slots), site});
    paid_until_ += std::min<Record::Duration>(watch.lap(), longest_unwinding) * share_of_time;
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the call goes uncounted.
  }
  errno = old_errno;
  return site;
}

}  // namespace capgraph::detail
