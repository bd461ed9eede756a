#include "layer/sender.hpp"

#include "common/wait_until.hpp"
#include "layer/background_thread.hpp"
#include "layer/threads.hpp"

#include <sched.h>
#include <semaphore.h>

namespace capgraph::detail {
namespace {

sem_t handed_over;
std::atomic<bool> busy{false};
std::atomic<bool> stopped{false};

void* run(void* /*unused*/) {
  for (;;) {
    if (sem_wait(&handed_over) != 0) continue;
    busy = true;
    for (ThreadTape* tape = first_tape(); tape != nullptr && !stopped; tape = tape->next) {
      tape->send_handed_over();
    }
    busy = false;
  }
}

bool start() {
  sem_init(&handed_over, 0, 0);
  return start_background_thread("capgraph-sender", run);
}

bool has_one_processor() {
  cpu_set_t processors;
  return sched_getaffinity(0, sizeof processors, &processors) == 0 && CPU_COUNT(&processors) < 2;
}

}  // namespace

bool has_sender() noexcept {
  static std::atomic<bool> running{false};
  if (running) return true;
  // It inherits this thread's processors, and with only one it could only take time from it.
  if (has_one_processor()) return false;
  static const bool started = start();
  return running = started;
}

void wake_sender() noexcept { sem_post(&handed_over); }

void stop_sender() noexcept {
  stopped = true;
  wait_until([] { return !busy; });
}

}  // namespace capgraph::detail
