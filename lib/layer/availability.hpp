#pragma once

// Whether the layer may hold launches. It may only while it is sure that it sees every call that
// could observe them. Reasons are whole messages, and live as long as the process.
namespace capgraph::detail {

/// Null if the layer could start. Otherwise why not, or "" if the user has switched it off.
[[nodiscard]] const char* why_not_started() noexcept;

/// Null unless a started layer has stopped deferring for good.
[[nodiscard]] const char* why_stood_aside() noexcept;

/// Stops deferring for good, and sends what is held. `cause` completes "..., because".
void stand_aside(const char* cause) noexcept;

/// Looks at the libraries that were loaded since the last call, and stands aside if one of them
/// could reach the driver unseen.
void check_new_libraries() noexcept;

/// From now on every call goes straight to the driver, and what is held is never sent. For a
/// process in which the layer's locks may never be released.
void abandon_layer() noexcept;

/// Notes that the process uses CUDA, which a child that it forks can't. Returns false in one.
[[nodiscard]] bool note_driver_call() noexcept;

}  // namespace capgraph::detail
