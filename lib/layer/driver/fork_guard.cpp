#include "layer/driver/fork_guard.hpp"

#include "common/wait_until.hpp"
#include "layer/driver/this_thread.hpp"

#include <pthread.h>

#include <atomic>

namespace capgraph::detail {
namespace {

// Each side counts itself in before it looks at the other, so they can't both go ahead.
std::atomic<int> guarded_threads{0};
std::atomic<int> forks{0};

void before_fork() {
  ++forks;
  wait_until([] { return guarded_threads == 0; });
}

}  // namespace

NoFork::NoFork() noexcept {
  if (this_thread.fork_guards++ > 0) return;
  static std::atomic<bool> registered{false};
  if (!registered && !registered.exchange(true)) {
    pthread_atfork(before_fork, [] { --forks; }, [] { forks = guarded_threads = 0; });
  }
  bool entered = false;
  wait_until([&] {
    ++guarded_threads;
    entered = forks == 0;
    if (!entered) --guarded_threads;
    return entered;
  });
  if (!entered) ++guarded_threads;
}

NoFork::~NoFork() {
  if (--this_thread.fork_guards == 0) --guarded_threads;
}

}  // namespace capgraph::detail
