#pragma once

// Whether the layer may hold launches. It may only while it is sure that it sees every call that
// could observe them. Reasons are whole messages, and live as long as the process.
namespace capgraph::detail {

/// Null if the layer could start. Otherwise why not, or "" if the user has switched it off.
[[nodiscard]] const char* why_not_started() noexcept;

/// Returns whether the layer has started. If it couldn't, it says why, once.
[[nodiscard]] bool start_or_warn() noexcept;

/// Null unless a started layer has stopped deferring for good.
[[nodiscard]] const char* why_stood_aside() noexcept;

/// Stops deferring for good. Its caller sends what is held. `cause` completes "..., because".
void note_stood_aside(const char* cause) noexcept;

/// In a process where the layer's locks may never be released, every call goes straight to the
/// driver, and what is held is never sent.
void note_abandoned() noexcept;
[[nodiscard]] bool is_abandoned() noexcept;

/// Once the process is exiting, nothing more is held.
void note_exiting() noexcept;
[[nodiscard]] bool is_exiting() noexcept;

}  // namespace capgraph::detail
