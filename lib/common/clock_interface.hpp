#pragma once

// All that the layer and the clock library know of each other.
extern "C" {

/// From now on, `before_reading` is called ahead of each of the C library's functions that tell the
/// time, with the address that it returns to. This is null where the clock library isn't loaded.
[[gnu::weak, gnu::visibility("default")]] void capgraph_watch_clock(
    void (*before_reading)(const void* caller) noexcept) noexcept;
}
