#pragma once

#include "layer/hold/thread_state.hpp"

// Every thread's state. A `cause` is for the user; null for one that isn't worth counting.
namespace capgraph::detail {

/// This thread's state, made on first use. Null if it can't have one.
[[nodiscard]] ThreadState* own_state() noexcept;

/// The same, but null unless this thread is in a scope, or the whole program is deferred.
[[nodiscard]] ThreadState* deferring_state() noexcept;

/// Null until some thread has deferred. States are only ever added, at the front.
[[nodiscard]] ThreadState* first_state() noexcept;

template <class Visit>
void for_each_gatherer(Visit visit) {
  for (ThreadState* state = first_state(); state != nullptr; state = state->next)
    visit(state->gatherer);
}

void send_own(const char* cause) noexcept;

/// Sends what other threads hold, if work on `stream` would come after it.
/// @returns whether any of them holds launches that weren't sent.
bool send_others_before(CUstream stream, bool any_device = false) noexcept;

void send_all(const char* cause) noexcept;

/// Stops deferring for good, and sends what is held. `cause` completes "..., because".
void stand_aside(const char* cause) noexcept;

/// Sees to it that what is held at exit is sent. Call it after a launch, so that its handler is
/// registered after CUDA's own, and runs before them.
void prepare_for_exit() noexcept;

/// Notes that the process uses CUDA, which a child that it forks can't. Returns false in one.
[[nodiscard]] bool note_driver_call() noexcept;

}  // namespace capgraph::detail
