#pragma once

// How launching threads wake the timer, which sleeps while nothing is being held.
namespace capgraph::detail {

inline constexpr int ticks_per_hold_limit = 4;

/// Call it after holding a segment.
void wake_timer() noexcept;

/// For the timer. It returns at once if `is_held` does so, and otherwise at the next `wake_timer`.
void sleep_until_held(bool (*is_held)()) noexcept;

}  // namespace capgraph::detail
