#pragma once

#include "layer/thread_tape.hpp"

// Every thread's tape. A `cause` is for the user; null for one that isn't worth counting.
namespace capgraph::detail {

/// This thread's tape, made on first use. Null if it can't have one.
[[nodiscard]] ThreadTape* own_tape() noexcept;

/// The same, but null unless this thread is in a scope, or the whole program is deferred.
[[nodiscard]] ThreadTape* deferring_tape() noexcept;

/// Follow `ThreadTape::next` for the rest. Tapes are only ever added, at the front.
[[nodiscard]] ThreadTape* first_tape() noexcept;

void send_own(const char* cause) noexcept;

/// Sends what other threads hold, if work on `stream` would come after it.
/// @returns whether any of them holds launches that weren't sent.
bool send_others_before(CUstream stream, bool any_device = false) noexcept;

void send_all(const char* cause) noexcept;

/// Once it is, nothing more is held.
[[nodiscard]] bool is_exiting() noexcept;

/// For `abandon_layer`.
void forget_threads() noexcept;

}  // namespace capgraph::detail
