#include "layer/hold/threads.hpp"

#include "common/environment.hpp"
#include "layer/hold/sender.hpp"
#include "layer/process/availability.hpp"
#include "layer/process/records.hpp"
#include "layer/send/streams.hpp"

#include <pthread.h>

#include <cstdlib>
#include <new>
#include <utility>

namespace capgraph::detail {
namespace {

constexpr const char* by_other_thread = "a call on another thread";

std::atomic<ThreadState*> first{nullptr};

void abandon_layer() noexcept {
  note_abandoned();
  this_thread.state = nullptr;
  this_thread.ending = true;
  first = nullptr;
}

/// Thread-local objects are destroyed before the driver's state for the thread is, and on the
/// thread that calls `exit`, before any exit handler.
struct ThreadEnd {
  ~ThreadEnd() {
    this_thread.ending = true;
    ThreadState* const state = std::exchange(this_thread.state, nullptr);
    if (state == nullptr) return;
    if (this_thread.handling) {
      // A signal handler has called `exit` in the middle of the layer's code.
      stop_sender();
      abandon_layer();
      return;
    }
    state->retire();
    try {
      note_stream_destroyed(CU_STREAM_PER_THREAD);
    } catch (const std::bad_alloc&) {
      stand_aside("memory ran out.");
    }
    state->in_use = false;
  }
};

ThreadState* claim_state() noexcept {
  for (ThreadState* state = first; state != nullptr; state = state->next) {
    if (!state->in_use.exchange(true)) return state;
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
  [[maybe_unused]] static thread_local const ThreadEnd end;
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

ThreadState* first_state() noexcept { return first; }

void send_own(const char* cause) noexcept {
  if (this_thread.state != nullptr) this_thread.state->gatherer.send_own(cause);
}

bool send_others_before(CUstream stream, bool any_device) noexcept {
  bool some_held = false;
  for (ThreadState* state = first; state != nullptr; state = state->next) {
    const HoldStatus& status = state->gatherer.status();
    if (state == this_thread.state || !status.is_holding()) continue;
    if (status.precedes(stream, any_device)) {
      state->gatherer.send_from_elsewhere(by_other_thread);
    } else {
      some_held = true;
    }
  }
  return some_held;
}

void send_all(const char* cause) noexcept {
  send_own(cause);
  for_each_gatherer([&](Gatherer& gatherer) {
    if (!gatherer.status().is_holding()) return;
    gatherer.send_from_elsewhere(cause != nullptr ? by_other_thread : nullptr);
  });
}

void stand_aside(const char* cause) noexcept {
  if (why_stood_aside() != nullptr) return;
  note_stood_aside(cause);
  if (!this_thread.inside_layer) send_all(nullptr);
}

void prepare_for_exit() noexcept {
  [[maybe_unused]] static const int registered = std::atexit([] {
    note_exiting();
    for_each_gatherer([](Gatherer& gatherer) {
      if (!is_abandoned() && gatherer.status().is_holding() && !gatherer.send_at_exit())
        abandon_layer();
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
