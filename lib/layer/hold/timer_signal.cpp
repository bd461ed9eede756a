#include "layer/hold/timer_signal.hpp"

#include <semaphore.h>

#include <atomic>

namespace capgraph::detail {
namespace {

std::atomic<bool> asleep{false};
sem_t wake_up;

}  // namespace

void wake_timer() noexcept {
  if (asleep && asleep.exchange(false)) sem_post(&wake_up);
}

void sleep_until_held(bool (*is_held)()) noexcept {
  [[maybe_unused]] static const int made = sem_init(&wake_up, 0, 0);
  // Announced before looking, while a launching thread holds before it looks.
  asleep = true;
  if (is_held() && asleep.exchange(false)) return;
  while (sem_wait(&wake_up) != 0) {
  }
}

}  // namespace capgraph::detail
