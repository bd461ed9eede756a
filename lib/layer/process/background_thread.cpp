#include "layer/process/background_thread.hpp"

#include "common/cancellation.hpp"

#include <pthread.h>
#include <sched.h>

#include <csignal>
#include <cstring>

namespace capgraph::detail {
namespace {

int count_processors_of(pthread_t thread) {
  cpu_set_t processors;
  // It fails only on a machine with more than the set can hold.
  return pthread_getaffinity_np(thread, sizeof processors, &processors) == 0
             ? CPU_COUNT(&processors)
             : CPU_SETSIZE;
}

}  // namespace

int count_processors() noexcept { return count_processors_of(pthread_self()); }

bool is_real_time() noexcept {
  const int policy = sched_getscheduler(0) & ~SCHED_RESET_ON_FORK;
  return policy == SCHED_FIFO || policy == SCHED_RR;
}

int start_background_thread(const char* name, void* (*run)(void*)) noexcept {
  const NoCancellation no_cancellation;
  // It inherits this mask.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread{};
  const bool started = pthread_create(&thread, nullptr, run, nullptr) == 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (!started) return 0;
  if (is_real_time() || count_processors() < 2) {
    cpu_set_t every;
    std::memset(&every, 0xff, sizeof every);
    pthread_setaffinity_np(thread, sizeof every, &every);
  }
  if (const sched_param none{}; is_real_time()) pthread_setschedparam(thread, SCHED_OTHER, &none);
  pthread_setname_np(thread, name);
  const int processors = count_processors_of(thread);
  pthread_detach(thread);
  return processors;
}

}  // namespace capgraph::detail
