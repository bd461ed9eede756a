#include "layer/hold/threads.hpp"

#include "common/environment.hpp"
#include "layer/hold/sender.hpp"
#include "layer/hold/sole_use.hpp"
#include "layer/process/availability.hpp"
#include "layer/process/records.hpp"
#include "layer/send/streams.hpp"

#include <pthread.h>

#include <cstdlib>
#include <new>
#include <utility>

namespace capgraph::detail {
namespace {

std::atomic<ThreadState*> first{nullptr};

void abandon_layer() noexcept {
  note_abandoned();
  this_thread.state = nullptr;
  this_thread.ending = true;
  first = nullptr;
  Gatherer::active().deactivate_all();
}

void end_thread() noexcept {
  this_thread.ending = true;
  if (this_thread.state == nullptr) return note_resting();
  if (this_thread.handling) {
    // A signal handler has called `exit` in the middle of the layer's code.
    stop_senders();
    abandon_layer();
    return;
  }
  const Handling handling;
  if (has_sole_use()) end_sole_use(nullptr);
  ThreadState* const state = std::exchange(this_thread.state, nullptr);
  state->retire();
  note_resting();
  try {
    note_stream_destroyed(CU_STREAM_PER_THREAD);
  } catch (const std::bad_alloc&) {
    note_stood_aside("memory ran out.");  // The timer sends what others hold.
  }
  state->in_use = false;
}

/// Keys are destroyed in the order in which they were made, and this one must go while the driver
/// still has its state for the thread.
pthread_key_t end_key() noexcept {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    pthread_key_create(&made, [](void*) { end_thread(); });
    return made;
  }();
  return key;
}

/// Returns whether the thread's end will be seen.
bool watch_end_of(ThreadState& state) noexcept {
  // A thread-local object is destroyed before any exit handler. But making one takes the loader's
  // lock, and a constructor that holds that may be waiting for any thread but the first.
  struct AtExit {
    ~AtExit() { end_thread(); }
  };
  if (this_thread.is_first) {
    [[maybe_unused]] static thread_local const AtExit at_exit;
  }
  return pthread_setspecific(end_key(), &state) == 0;
}

ThreadState* claim_state() noexcept {
  for (ThreadState* state = first; state != nullptr; state = state->next) {
    if (!state->in_use && !state->in_use.exchange(true)) return state;
  }
  auto* const state = new (std::nothrow) ThreadState;
  if (state == nullptr) return nullptr;
  state->next = first;
  while (!first.compare_exchange_weak(state->next, state)) {
  }
  return state;
}

}  // namespace

ThreadState* own_state() noexcept {
  if (this_thread.state != nullptr || this_thread.ending) return this_thread.state;
  ThreadState* const state = claim_state();
  if (state == nullptr) return nullptr;
  if (!watch_end_of(*state)) {
    state->in_use = false;
    return nullptr;
  }
  state->log().adopt();
  if (environment::defer_all()) state->open(state->whole_thread = {});
  return this_thread.state = state;
}

ThreadState* deferring_state() noexcept {
  ThreadState* state = this_thread.state;
  if (state == nullptr) {
    if (!environment::defer_all() || !start_or_warn()) return nullptr;
    state = own_state();
  }
  return state != nullptr && state->innermost_scope() != nullptr ? state : nullptr;
}

void prepare_for_threads() noexcept {
  [[maybe_unused]] static const bool first_call = this_thread.is_first = true;
  end_key();
}

void watch_thread_end() noexcept { pthread_setspecific(end_key(), &this_thread); }

ThreadState* first_state() noexcept { return first; }

void prepare_for_exit() noexcept {
  [[maybe_unused]] static const int registered = std::atexit([] {
    note_exiting();
    end_thread();
    for_each_holder([](Gatherer& gatherer) {
      if (!is_abandoned() && gatherer.status().is_holding() && !gatherer.send_at_exit()) {
        abandon_layer();
      }
    });
  });
}

bool note_driver_call() noexcept {
  static std::atomic<bool> uses_driver{false};
  if (!uses_driver.load(std::memory_order_relaxed) && !uses_driver.exchange(true)) {
    // The child must neither send its copy of the parent's launches, nor take a lock that another
    // of the parent's threads held.
    pthread_atfork(nullptr, nullptr, abandon_layer);
    publish_process();
  }
  return !is_abandoned();
}

}  // namespace capgraph::detail
