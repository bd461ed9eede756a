#include "region/hit_verification.hpp"

#include "base/text.hpp"
#include "verify/difference.hpp"

namespace capgraph::detail {
namespace {

Difference find_difference(const Request& request, const Snapshot& before, const RecordedWork& work,
                           BodyRecorder& recorder) {
  const Snapshot now = take_snapshot(work.found, request.context, request.place);
  Difference difference = compare(before, now, nullptr);
  if (difference.kind == Difference::Kind::possible ||
      difference.kind == Difference::Kind::likely) {
    // Uninitialised bytes give themselves away by following what the stack was painted with.
    if (const RecordedWork again = recorder.record(false, 0xff); !again.failure) {
      const Snapshot control = take_snapshot(again.found, request.context, request.place);
      difference = compare(before, now, &control);
    }
  }
  return difference;
}

}  // namespace

bool matches_cached(const Request& request, const Lease& cached, const RecordedWork& work,
                    BodyRecorder& recorder) {
  const std::shared_ptr<const Snapshot>& before = cached->binding()->snapshot;
  if (!before) return false;
  Difference difference;
  try {
    difference = find_difference(request, *before, work, recorder);
  } catch (const Error& error) {
    difference = {Difference::Kind::unreadable, text("this call ({})", cause_of(error))};
  }
  if (difference.kind == Difference::Kind::none) return true;
  if (difference.kind >= Difference::Kind::likely) {
    const std::string reason = text(
        "the key is the same, but the work has changed: {}. Add what it depends on to the key, "
        "or pass it through a capgraph::DeviceValue.",
        difference.where);
    request.region.diagnostics.keep_reason(reason);
    misuse(reason, request.place);
  }
  if (difference.kind == Difference::Kind::unreadable) {
    request.region.diagnostics.note(
        WarningKind::unverifiable,
        text("can't verify {}: its contents can't be read, so the new recording is launched. Check "
             "for yourself that the key covers it.",
             difference.where));
  }
  if (difference.kind == Difference::Kind::possible) {
    request.region.diagnostics.note(
        WarningKind::unverifiable,
        text("can't verify {}: it differs in bytes that may be padding, so the new recording "
             "is launched. Zero the struct before filling it in.",
             difference.where));
  }
  return false;
}

}  // namespace capgraph::detail
