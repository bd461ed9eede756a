#pragma once

// The life of the program or shared object that holds the library. It ends with the process, when
// CUDA may be gone already, or with a plugin's `dlclose`, when CUDA goes on without it.
namespace capgraph::detail {

/// Whether the process has begun to exit.
[[nodiscard]] bool exiting() noexcept;

/// Makes `exiting` true before the exit handlers that were registered so far run. Only the first
/// call counts, so it comes once CUDA has registered its own.
void watch_for_exit() noexcept;

/// Has `cleanup` called if the library is unloaded, and not at exit.
void on_unload(void (*cleanup)());

/// Makes `dlclose` leave the shared object that holds `address` in memory, for good.
void keep_loaded(const void* address);

}  // namespace capgraph::detail
