#include "layer/threads.hpp"

#include "common/environment.hpp"
#include "layer/availability.hpp"
#include "layer/messages.hpp"
#include "layer/sender.hpp"
#include "layer/streams.hpp"

#include <cstdlib>
#include <new>
#include <utility>

namespace capgraph::detail {
namespace {

constexpr const char* by_other_thread = "a call on another thread";

std::atomic<ThreadTape*> first{nullptr};
std::atomic<bool> exiting{false};

/// Thread-local objects are destroyed before the driver's state for the thread is, and on the
/// thread that calls `exit`, before any exit handler.
struct ThreadEnd {
  ~ThreadEnd() {
    this_thread.ending = true;
    ThreadTape* const tape = std::exchange(this_thread.tape, nullptr);
    if (tape == nullptr) return;
    if (this_thread.handling) {
      // A signal handler has called `exit` in the middle of the layer's code.
      stop_sender();
      abandon_layer();
      return;
    }
    tape->retire();
    try {
      note_stream_destroyed(CU_STREAM_PER_THREAD);
    } catch (const std::bad_alloc&) {
      stand_aside("memory ran out.");
    }
    tape->in_use = false;
  }
};

ThreadTape* claim_tape() noexcept {
  for (ThreadTape* tape = first; tape != nullptr; tape = tape->next) {
    if (!tape->in_use.exchange(true)) return tape;
  }
  auto* const tape = new (std::nothrow) ThreadTape;
  if (tape == nullptr) return nullptr;
  tape->next = first;
  while (!first.compare_exchange_weak(tape->next, tape)) {
  }
  return tape;
}

}  // namespace

ThreadTape* own_tape() noexcept {
  if (this_thread.tape != nullptr || this_thread.ending) return this_thread.tape;
  ThreadTape* const tape = claim_tape();
  if (tape == nullptr) return nullptr;
  [[maybe_unused]] static thread_local const ThreadEnd end;
  if (environment::defer_all()) tape->open(tape->whole_thread = {});
  return this_thread.tape = tape;
}

ThreadTape* deferring_tape() noexcept {
  ThreadTape* tape = this_thread.tape;
  if (tape == nullptr) {
    if (!environment::defer_all() || !start_or_warn()) return nullptr;
    tape = own_tape();
  }
  return tape != nullptr && tape->scopes().innermost() != nullptr ? tape : nullptr;
}

ThreadTape* first_tape() noexcept { return first; }

void send_own(const char* cause) noexcept {
  if (this_thread.tape != nullptr) this_thread.tape->send_own(cause);
}

bool send_others_before(CUstream stream, bool any_device) noexcept {
  bool some_held = false;
  for (ThreadTape* tape = first.load(std::memory_order_acquire); tape != nullptr;
       tape = tape->next) {
    if (tape == this_thread.tape || !tape->is_holding()) continue;
    if (tape->precedes(stream, any_device)) {
      tape->send_from_elsewhere(by_other_thread);
    } else {
      some_held = true;
    }
  }
  return some_held;
}

void send_all(const char* cause) noexcept {
  send_own(cause);
  for (ThreadTape* tape = first; tape != nullptr; tape = tape->next) {
    if (tape->is_holding()) tape->send_from_elsewhere(cause != nullptr ? by_other_thread : nullptr);
  }
}

bool is_exiting() noexcept {
  // First asked after a launch, so registered after CUDA's own handlers, and run before them.
  [[maybe_unused]] static const int registered = std::atexit([] {
    exiting = true;
    for (ThreadTape* tape = first; tape != nullptr; tape = tape->next) {
      if (tape->is_holding() && !tape->send_at_exit()) return abandon_layer();
    }
  });
  return exiting;
}

void forget_threads() noexcept { first = nullptr; }

}  // namespace capgraph::detail
