#include "layer/hold/timer.hpp"

#include "common/environment.hpp"
#include "layer/hold/threads.hpp"
#include "layer/hold/timer_signal.hpp"
#include "layer/process/background_thread.hpp"

#include <thread>

namespace capgraph::detail {
namespace {

// Waking it costs the launching thread microseconds, so it doesn't doze off between two steps.
constexpr int quiet_ticks_before_sleep = 8;

template <class Test>
bool any_gatherer(Test test) {
  bool any = false;
  for_each_holder([&](Gatherer& gatherer) { any |= test(gatherer); });
  return any;
}

bool is_held() {
  return any_gatherer([](const Gatherer& gatherer) { return gatherer.status().is_holding(); });
}

void* run(void* /*unused*/) {
  const Handling handling;
  const std::chrono::nanoseconds tick =
      std::chrono::nanoseconds(environment::hold_limit()) / ticks_per_hold_limit;
  for (int quiet = 0;;) {
    quiet =
        any_gatherer([&](Gatherer& gatherer) { return gatherer.check_progress(); }) ? 0 : quiet + 1;
    if (quiet < quiet_ticks_before_sleep) {
      std::this_thread::sleep_for(tick);
    } else {
      sleep_until_held(is_held);
      quiet = 0;
    }
  }
}

}  // namespace

int start_timer() noexcept {
  static const int processors = start_background_thread("capgraph-layer", run);
  return processors;
}

}  // namespace capgraph::detail
