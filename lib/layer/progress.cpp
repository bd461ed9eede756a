#include "layer/progress.hpp"

#include "common/environment.hpp"
#include "layer/background_thread.hpp"
#include "layer/threads.hpp"

#include <semaphore.h>

#include <thread>

namespace capgraph::detail {
namespace {

// Waking it costs the launching thread microseconds, so it doesn't doze off between two steps.
constexpr int quiet_ticks_before_sleep = 8;

std::atomic<bool> asleep{false};
sem_t wake_up;

template <class Test>
bool any_tape(Test test) {
  bool any = false;
  for (ThreadTape* tape = first_tape(); tape != nullptr; tape = tape->next) any |= test(*tape);
  return any;
}

void sleep_until_held() {
  // Announced before looking, while a launching thread holds before it looks.
  asleep = true;
  if (any_tape([](const ThreadTape& tape) { return tape.is_holding(); }) &&
      asleep.exchange(false)) {
    return;
  }
  while (sem_wait(&wake_up) != 0) {
  }
}

void* run(void* /*unused*/) {
  const std::chrono::nanoseconds tick =
      std::chrono::nanoseconds(environment::hold_limit()) / ticks_per_hold_limit;
  for (int quiet = 0;;) {
    quiet = any_tape([&](ThreadTape& tape) { return tape.check_progress(tick); }) ? 0 : quiet + 1;
    if (quiet < quiet_ticks_before_sleep) {
      std::this_thread::sleep_for(tick);
    } else {
      sleep_until_held();
      quiet = 0;
    }
  }
}

bool start() {
  sem_init(&wake_up, 0, 0);
  return start_background_thread("capgraph-layer", run);
}

}  // namespace

bool watch_progress() noexcept {
  static const bool started = start();
  if (asleep && asleep.exchange(false)) sem_post(&wake_up);
  return started;
}

}  // namespace capgraph::detail
