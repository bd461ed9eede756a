#pragma once

#include "layer/hold/thread_state.hpp"

// Every thread's state.
namespace capgraph::detail {

/// Call it before the driver starts, and first on the program's first thread.
void prepare_for_threads() noexcept;

/// This thread's state, made on first use. Null if it can't have one.
[[nodiscard]] ThreadState* own_state() noexcept;

/// The same, but null unless this thread is in a scope, or the whole program is deferred.
[[nodiscard]] ThreadState* deferring_state() noexcept;

/// Sees to it that this thread stops working when it ends, even if it has no state.
void watch_thread_end() noexcept;

/// Null until some thread has deferred. States are only ever added, at the front.
[[nodiscard]] ThreadState* first_state() noexcept;

/// Visits all that hold launches, and a few others.
template <class Visit>
void for_each_holder(Visit visit) {
  Gatherer::active().for_each_active(visit);
}

/// Sees to it that what is held at exit is sent. Call it after a launch, so that its handler is
/// registered after CUDA's own, and runs before them.
void prepare_for_exit() noexcept;

/// Notes that the process uses CUDA, which a child that it forks can't. Returns false in one.
[[nodiscard]] bool note_driver_call() noexcept;

}  // namespace capgraph::detail
