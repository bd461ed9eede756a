#include "layer/trip/clock_readings.hpp"

#include "common/pointers.hpp"
#include "layer/driver/loaded_objects.hpp"
#include "layer/hold/sole_use.hpp"
#include "layer/process/availability.hpp"

#include <cerrno>
#include <thread>

namespace capgraph::detail {
namespace {

/// A sender pays, since the clock may be read from inside `malloc`, or in a signal handler.
class Payment final : SenderJob {
 public:
  void await() noexcept {
    const std::uint64_t ticket = ++requested_;
    post_to_sender(*this);
    // If the sender isn't waiting for the GPU, it may need a lock that this thread has.
    constexpr std::chrono::seconds patience{1};
    std::uint64_t polls = OwedWait::count_polls();
    for (Record::Duration since = read_clock(); served_ < ticket; std::this_thread::yield()) {
      const std::uint64_t now = OwedWait::count_polls();
      if (std::exchange(polls, now) != now) since = read_clock();
      if (read_clock() - since > patience) return;
    }
  }

 private:
  void send() noexcept override {
    const std::uint64_t ticket = requested_;
    pay_owed_wait("a reading of the clock");
    for (std::uint64_t served = served_;
         served < ticket && !served_.compare_exchange_weak(served, ticket);) {
    }
  }

  std::atomic<std::uint64_t> requested_{0};
  std::atomic<std::uint64_t> served_{0};
};

Payment payment;
std::optional<LoadedObject> driver;

void before_reading(const void* caller) noexcept {
  if (!OwedWait::has_postponed() || this_thread.handling || this_thread.inside_layer ||
      is_abandoned() || (driver && driver->contains(caller))) {
    return;
  }
  const Handling handling;
  const int old_errno = errno;
  payment.await();
  errno = old_errno;
}

}  // namespace

bool watch_clock() noexcept {
  static const bool is_watched = [] {
    if (!has_sender()) return false;
    driver = object_at(reinterpret_cast<const void*>(real_driver().stream_query));
    capgraph_watch_clock(before_reading);
    return true;
  }();
  return is_watched;
}

}  // namespace capgraph::detail
