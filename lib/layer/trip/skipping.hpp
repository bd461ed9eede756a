#pragma once

#include "layer/driver/driver_call.hpp"
#include "layer/trip/sole_stream.hpp"

// `capgraph-run --skip-waits`: a wait returns at once, and is owed, if the program can't tell.
namespace capgraph::detail {

/// Returns whether the wait is now owed.
[[nodiscard]] bool skip_wait(ThreadState& state, SoleStream& sole) noexcept;

void note_wait_without_sole_use() noexcept;

/// Whether nothing that is known without the option would keep it from skipping this wait.
[[nodiscard]] bool might_skip(const DriverCall& wait) noexcept;

/// Whether `check_arguments` must see each launch that this thread holds.
[[nodiscard]] bool must_check_arguments() noexcept;

/// A kernel may write its results to pageable memory, on a card that can reach that.
void check_arguments(const HeldLaunch& launch) noexcept;

}  // namespace capgraph::detail
