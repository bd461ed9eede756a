#include "layer/progress.hpp"

#include "base/environment.hpp"
#include "layer/threads.hpp"

#include <pthread.h>
#include <semaphore.h>

#include <csignal>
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
  // It inherits this mask, so that the program's signals go to the program's threads.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread{};
  const bool started = pthread_create(&thread, nullptr, run, nullptr) == 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (!started) return false;
  pthread_setname_np(thread, "capgraph-layer");
  pthread_detach(thread);
  return true;
}

}  // namespace

bool watch_progress() noexcept {
  static const bool started = start();
  if (asleep && asleep.exchange(false)) sem_post(&wake_up);
  return started;
}

}  // namespace capgraph::detail
