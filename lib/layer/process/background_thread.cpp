#include "layer/process/background_thread.hpp"

#include <pthread.h>

#include <csignal>

namespace capgraph::detail {

bool start_background_thread(const char* name, void* (*run)(void*)) noexcept {
  // It inherits this mask.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread{};
  const bool started = pthread_create(&thread, nullptr, run, nullptr) == 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (!started) return false;
  pthread_setname_np(thread, name);
  pthread_detach(thread);
  return true;
}

}  // namespace capgraph::detail
