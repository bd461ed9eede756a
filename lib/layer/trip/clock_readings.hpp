#pragma once

#include "common/clock_interface.hpp"

// A program's own timers must still time its kernels, so a reading of the clock pays skipped waits.
namespace capgraph::detail {

/// That library is loaded only by `capgraph-run --skip-waits`, so this is the option's switch.
[[nodiscard]] inline bool has_clock_library() noexcept { return capgraph_watch_clock != nullptr; }

/// Starts that. Returns false if there is no thread that could pay.
[[nodiscard]] bool watch_clock() noexcept;

}  // namespace capgraph::detail
